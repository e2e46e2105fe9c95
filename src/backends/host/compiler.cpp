// Builds a shared library with the system's C++ compiler: one run to preprocess, which shows the
// headers and the kernels, and one to compile.

#include <dlfcn.h>
#include <fcntl.h>

#include <algorithm>

#include "backends/host/backend.hpp"
#include "backends/host/cpu.hpp"
#include "backends/host/entry_points.hpp"
#include "backends/host/preprocessed.hpp"
#include "support/environment.hpp"
#include "support/fail.hpp"
#include "support/fingerprint.hpp"
#include "support/hasher.hpp"
#include "support/limits.hpp"
#include "support/process.hpp"
#include "support/temp_dir.hpp"
#include "support/text.hpp"

namespace kiln::detail::host {
namespace {

using backend::Recipe;
using Strings = std::vector<std::string>;

constexpr std::string_view commonOptions =
    "-std=c++20 -O3 -fPIC -fno-math-errno -fno-trapping-math -fno-semantic-interposition "
    "-fno-stack-protector -ffp-contract=fast -pipe";
constexpr std::string_view linkOptions =
    "-shared -Wl,-z,defs,-Bsymbolic,--as-needed,--build-id=none";
// Without this, dlopen merges the statics of inline functions across modules, and never unloads.
constexpr std::string_view gccOptions =
    "-fno-gnu-unique --param=vect-max-version-for-alias-checks=64";

void append(Strings& arguments, std::string_view options) {
  for (const std::string_view option : split(options, ' ')) arguments.emplace_back(option);
}

// A cache or a script in front of the compiler, which finds the real one in PATH.
bool isWrapper(const std::string& path) {
  std::error_code missing;
  const Fd file = Fd::open(path, O_RDONLY);
  const std::string name = std::filesystem::canonical(path, missing).filename();
  return name.ends_with("ccache") || name == "distcc" || name == "icecc" ||
         (file && readAt(file, 0, 2, path) == "#!");
}

std::string findCompiler(const std::string& setting) {
  if (!setting.empty()) return findProgram(setting);
  for (const char* name : {"c++", "g++", "clang++"}) {
    if (std::string path = findProgram(name); !path.empty()) return path;
  }
  return {};
}

// Variables such as CPATH would change the result behind the key's back.
Strings compilerEnvironment(const std::string& scratch) {
  Strings variables{"LC_ALL=C", "TMPDIR=" + scratch, "CCACHE_DISABLE=1"};
  for (const char* name : {"PATH", "HOME", "LD_LIBRARY_PATH"}) {
    if (const std::string value = environment(name); !value.empty())
      variables.push_back(fmt::format("{}={}", name, value));
  }
  return variables;
}

bool readsUnknownFiles(std::string_view option) {
  const auto starts = [&](std::string_view prefix) { return option.starts_with(prefix); };
  return !starts("-") || (starts("-l") && option != "-lm" && option != "-lmvec") ||
         std::ranges::any_of(split("-L -B -Wl, -Wa, -X -specs --specs -fplugin -fprofile-use "
                                   "-fauto-profile -fmodules -include-pch",
                                   ' '),
                             starts);
}

/// What `-v` says: where headers are looked for, and which programs really run.
struct Verbose {
  Strings searchPath;
  Strings programs;
  bool isGcc = false;

  explicit Verbose(std::string_view text) : isGcc(contains(text, "\ngcc version ")) {
    bool inList = false;
    Strings missing;
    for (std::string_view line : split(text, '\n')) {
      if (line.ends_with("search starts here:") || line == "End of search list.") {
        inList = line[0] == '#';
      } else if (consume(line, "ignoring nonexistent directory \"")) {
        missing.emplace_back(line.substr(0, line.size() - 1));
      } else if (inList) {
        searchPath.emplace_back(trim(line));
      } else if (line.starts_with(' ') &&
                 (contains(line, "cc1plus ") || contains(line, " -cc1 "))) {
        const bool quoted = consume(line, " \"");
        line = trim(line);
        programs.emplace_back(line.substr(0, line.find(quoted ? "\"" : " -")));
      }
    }
    // Their place in the order is not printed; first is the safe guess.
    searchPath.insert(searchPath.begin(), missing.begin(), missing.end());
  }
};

/// One build, in a folder of its own.
class Build {
 public:
  Build(const std::string& compiler, const Recipe& recipe, const Config& config)
      : recipe_(recipe),
        root_(scratch_.path()),
        deadline_(std::chrono::steady_clock::now() + config.compileTimeout),
        text_(prelude() + recipe.text()) {
    for (const backend::File& header : recipe.headers) {
      put("/headers/" + header.name,
          fmt::format("#line 1 {}\n{}", quoteC(header.name), header.text));
    }
    // The compiler quotes lines in its messages from the files that #line names.
    makeDirs(root_ + "/quoted");
    for (const auto* files : {&recipe.sources, &recipe.headers}) {
      for (const backend::File& file : *files)
        quietly([&] { put("/quoted/" + file.name, file.text); });
    }
    arguments_ = {compiler, architectureOption(recipe.target), "-I" + root_ + "/headers",
                  fmt::format("-ffile-prefix-map={}/quoted=.", root_)};
    append(arguments_, commonOptions);
    for (const std::string& dir : recipe.includeDirs) arguments_.push_back("-I" + dir);
    put("/main/kiln.cpp", text_);
  }

  backend::Output run() {
    backend::Output output;
    Strings names = recipe_.names;
    if (const auto code = preprocess(output)) {
      for (std::string& name : findKernelCandidates(*code)) {
        if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
      }
    }
    Finished result = compile(names);
    // A candidate was no kernel after all, or the source is wrong and its log should say just that.
    const auto isAtFault = [&](const std::string& name) {
      return contains(result.output, placeOfCandidate(name));
    };
    while (!isRegularFile(root_ + "/kernel.so") && std::erase_if(names, isAtFault) != 0)
      result = compile(names);
    auto library = readFileIfThere(root_ + "/kernel.so", limits::entryBytes);
    if (!library || result.failure) {
      const bool crashed = result.failure && result.failure->starts_with("signal");
      throw CompileError(crashed ? fmt::format("the compiler crashed ({})", *result.failure)
                                 : "the compiler found errors",
                         result.output);
    }
    output.binary = {std::move(*library), "so", {}};
    output.binary.kernels = readKernels(output.binary.code, names);
    output.log = std::move(result.output);
    return output;
  }

 private:
  void put(const std::string& name, const std::string& text) const {
    makeDirs(parentOf(root_ + name));
    writeFileAtomically(root_ + name, text);
  }

  [[nodiscard]] Finished invoke(std::string_view options, const std::string& result) const {
    Command command{arguments_, compilerEnvironment(root_), root_ + "/quoted"};
    append(command.arguments, options);
    command.arguments.insert(command.arguments.end(),
                             {root_ + "/main/kiln.cpp", "-o", root_ + result});
    command.arguments.insert(command.arguments.end(), recipe_.options.begin(),
                             recipe_.options.end());
    Finished finished = detail::run(command, deadline_);
    if (finished.timedOut)
      throw CompileError("the compiler was stopped (KILN_COMPILE_TIMEOUT)", "");
    return finished;
  }

  // Returns the user's code. If this fails, the compile says why.
  std::optional<std::string> preprocess(backend::Output& output) {
    const Finished finished = invoke("-E -dI -v", "/kiln.ii");
    const Verbose verbose(finished.output);
    if (verbose.isGcc) append(arguments_, gccOptions);
    const auto text = readFileIfThere(root_ + "/kiln.ii", limits::entryBytes);
    if (!text || finished.failure || verbose.searchPath.empty() || verbose.programs.empty()) {
      output.untracked = "the compiler does not say which files it reads";
      if (!text) return std::nullopt;
    }

    Preprocessed build = parsePreprocessed(*text);
    trackHeaders(build, verbose.searchPath, root_, output);
    for (const std::string& program : verbose.programs)
      output.files.push_back({program, backend::FileUse::Kind::program});
    for (const std::string& option : recipe_.options) {
      if (readsUnknownFiles(option)) output.untracked = "the option " + option + " may read files";
    }
    return std::move(build.userCode);
  }

  [[nodiscard]] Finished compile(const Strings& names) const {
    put("/main/kiln.cpp", text_ + entryPoints(names, recipe_.names.size()));
    return invoke(linkOptions, "/kernel.so");
  }

  const Recipe& recipe_;
  const TempDir scratch_;
  const std::string root_;
  const Deadline deadline_;
  const std::string text_;
  Strings arguments_;
};

class HostCompiler final : public backend::Compiler {
 public:
  explicit HostCompiler(const Config& config)
      : config_(config), path_(findCompiler(config.hostCompiler)) {}

  [[nodiscard]] std::string identity() const override {
    const auto program = path_.empty() ? std::nullopt : fingerprint(path_);
    if (!program && !config_.hostCompiler.empty()) {
      fail(ErrorCode::unavailable, "KILN_HOST_COMPILER names {}, which cannot be run",
           config_.hostCompiler.native());
    }
    if (!program) {
      fail(ErrorCode::unavailable,
           "there is no c++, g++ or clang++ in PATH: install one, or set KILN_HOST_COMPILER");
    }
    const Digest glue = Hasher()
                            .add(prelude())
                            .add(entryPoints({"a", "b"}, 1))
                            .add(commonOptions)
                            .add(linkOptions)
                            .add(gccOptions)
                            .digest();
    const Digest compiler =
        isWrapper(path_) ? Hasher().add(*program).add(environment("PATH")).digest() : *program;
    return fmt::format("C++ compiler {:016x}, glue {:016x}", compiler.low, glue.low);
  }

  void prepare(Recipe& recipe, bool debug) const override {
    if (recipe.target == "native") recipe.target = nativeTarget();
    architectureOption(recipe.target);
    for (const auto& [sanitizer, runtime] :
         {std::pair{"address", "__asan_init"}, {"thread", "__tsan_init"}}) {
      for (const std::string& option : recipe.options) {
        if (option.starts_with("-fsanitize=") && contains(option, sanitizer) &&
            dlsym(RTLD_DEFAULT, runtime) == nullptr) {
          fail(ErrorCode::invalidArgument,
               "a kernel built with {} loads only in a program built with it", option);
        }
      }
    }
    if (debug) recipe.options.emplace_back("-g");
  }

  [[nodiscard]] backend::Output compile(const Recipe& recipe) const override {
    return Build(path_, recipe, config_).run();
  }

 private:
  Config config_;
  std::string path_;
};

}  // namespace

std::unique_ptr<backend::Compiler> makeCompiler(const Config& config) {
  return std::make_unique<HostCompiler>(config);
}

}  // namespace kiln::detail::host
