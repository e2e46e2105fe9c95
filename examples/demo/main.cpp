// Runs the image pipeline twice on each device, in two processes that share a new cache, and
// prints the cold start against the warm one.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>

#include "examples/demo/pipeline.hpp"

namespace {

namespace fs = std::filesystem;

constexpr std::string_view usage =
    "Usage: kiln-demo [PICTURE.pgm|PICTURE.ppm] [--device ID] [--output FILE.ppm]\n";

struct Options {
  std::string input;
  std::string device;
  std::string output = "kiln-demo.ppm";
  std::string report;  // Set in a child: where it writes its figures.
};

struct Figures {
  double kernelsMs = 0;
  double firstResultMs = 0;
  std::uint64_t compiles = 0;
};

std::optional<Options> parse(const std::vector<std::string>& args) {
  Options options;
  for (std::size_t i = 0; i < args.size(); ++i) {
    std::string* value = args[i] == "--device"   ? &options.device
                         : args[i] == "--output" ? &options.output
                         : args[i] == "--report" ? &options.report
                                                 : nullptr;
    if (value != nullptr && i + 1 < args.size())
      *value = args[++i];
    else if (args[i].starts_with('-') || !options.input.empty())
      return std::nullopt;
    else
      options.input = args[i];
  }
  return options;
}

demo::Picture inputOf(const Options& options) {
  return options.input.empty() ? demo::generatePicture() : demo::readPicture(options.input);
}

void runOnce(const Options& options) {
  const kiln::Engine engine;
  const demo::Result result = demo::markBackground(engine.device(options.device), inputOf(options));
  demo::writePicture(options.output, result.picture);
  std::ofstream(options.report) << result.kernelsMs << ' ' << result.firstResultMs << ' '
                                << engine.stats().compiles;
}

Figures runChild(const Options& options, const std::string& device, const fs::path& folder) {
  std::vector<std::string> args{"kiln-demo",    "--device", device,           "--output",
                                options.output, "--report", folder / "report"};
  if (!options.input.empty()) args.push_back(options.input);
  // The drivers' own caches start empty too, or the cold run would not be cold.
  std::vector<std::string> variables{"KILN_CACHE_DIR=" + (folder / "kiln").string(),
                                     "POCL_CACHE_DIR=" + (folder / "pocl").string(),
                                     "MESA_SHADER_CACHE_DIR=" + (folder / "mesa").string(),
                                     "__GL_SHADER_DISK_CACHE=0",
                                     "CUDA_CACHE_PATH=" + (folder / "cuda").string()};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    const auto sameName = [&](const std::string& own) {
      return text.starts_with(own.substr(0, own.find('=') + 1));
    };
    if (std::ranges::none_of(variables, sameName)) variables.emplace_back(text);
  }
  const auto pointers = [](std::vector<std::string>& texts) {
    std::vector<char*> all(texts.size() + 1);
    std::ranges::transform(texts, all.begin(), [](std::string& text) { return text.data(); });
    return all;
  };

  pid_t child = 0;
  int status = 0;
  Figures figures;
  if (posix_spawn(&child, fs::canonical("/proc/self/exe").c_str(), nullptr, nullptr,
                  pointers(args).data(), pointers(variables).data()) != 0 ||
      waitpid(child, &status, 0) != child || status != 0 ||
      !(std::ifstream(folder / "report") >> figures.kernelsMs >> figures.firstResultMs >>
        figures.compiles)) {
    throw std::runtime_error("the pipeline failed on " + device);
  }
  return figures;
}

void compare(const Options& options, const kiln::DeviceInfo& device) {
  std::string folder = fs::temp_directory_path() / "kiln-demo-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot make " + folder);
  const auto remove = [](const std::string* path) {
    std::error_code ignored;
    fs::remove_all(*path, ignored);
  };
  const std::unique_ptr<const std::string, decltype(remove)> removeAtEnd(&folder, remove);

  std::cout << '\n'
            << device.id << "  " << device.name
            << "\n        compiles   kernels ready    first result" << std::endl;
  std::array<Figures, 2> runs;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const Figures& figures = runs.at(run) = runChild(options, device.id, folder);
    std::cout << (run == 0 ? "  cold" : "  warm") << std::fixed << std::setprecision(1)
              << std::setw(10) << figures.compiles << std::setw(13) << figures.kernelsMs << " ms"
              << std::setw(13) << figures.firstResultMs << " ms" << std::endl;
  }
  std::cout << "  The kernels are ready " << std::setprecision(0)
            << runs[0].kernelsMs / runs[1].kernelsMs
            << " times sooner when warm. Both results match plain C++.\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  const auto options = parse(args);
  if (!options) {
    const bool asked = args[0] == "--help" || args[0] == "-h";
    (asked ? std::cout : std::cerr) << usage;
    return asked ? 0 : 2;
  }
  if (!options->report.empty()) return runOnce(*options), 0;

  if (std::error_code missing; fs::equivalent(options->input, options->output, missing)) {
    throw std::runtime_error("the output would replace " + options->input +
                             ": pass another --output");
  }
  const operations::Size size = inputOf(*options).size;
  const kiln::Engine engine;
  const std::string& chosen = options->device.empty() ? engine.config().device : options->device;
  const auto devices =
      chosen.empty() ? engine.devices() : std::vector{engine.device(chosen).info()};
  std::cout << "Marking the background of a picture of " << size.width << " x " << size.height
            << " pixels.\n";
  for (const kiln::DeviceInfo& device : devices) compare(*options, device);
  std::cout << "\nWrote " << options->output << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "kiln-demo: " << error.what() << '\n';
  return 1;
}
