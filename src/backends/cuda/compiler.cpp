#include <algorithm>

#include "backends/cuda/backend.hpp"
#include "backends/cuda/minimal.hpp"
#include "backends/cuda/precompiled_headers.hpp"
#include "backends/cuda/ptx.hpp"
#include "backends/cuda/target.hpp"
#include "compile/include_inliner.hpp"
#include "compile/open_watch.hpp"
#include "support/fail.hpp"
#include "support/fingerprint.hpp"
#include "support/text.hpp"

namespace kiln::detail::cuda {
namespace {

using backend::Recipe;

Target parseTarget(std::string_view text) {
  const auto target = Target::parse(text);
  if (!target) {
    fail(ErrorCode::invalidArgument,
         "{} is no CUDA target: one is such as sm_90, sm_90a or compute_80",
         quoteC(abbreviate(text)));
  }
  return *target;
}

// A GPU that NVRTC does not know runs the PTX of the newest one before it.
Target nearestSupported(const Nvrtc& nvrtc, Target wanted, std::string& log) {
  const std::vector<int>& known = nvrtc.capabilities();
  if (std::ranges::binary_search(known, wanted.capability)) return wanted;
  const std::string mismatch =
      fmt::format("NVRTC {}.{} compiles for sm_{} to sm_{}, and not for {}", nvrtc.version() / 10,
                  nvrtc.version() % 10, known.front(), known.back(), wanted.name());
  const auto newer = std::ranges::upper_bound(known, wanted.capability);
  if (newer == known.begin() || wanted.suffix != 0) {
    throw CompileError(mismatch + "; set KILN_NVRTC to one that does", "");
  }
  const Target ptx{false, *std::prev(newer), 0};
  log = fmt::format("note: {}, so this is PTX for {}\n", mismatch, ptx.name());
  return ptx;
}

std::vector<backend::KernelSymbol> listKernels(const Nvrtc::Result& result, const Recipe& recipe) {
  std::vector<backend::KernelSymbol> kernels = kernelsInPtx(result.ptx);
  std::vector<backend::KernelSymbol> named;
  for (std::size_t i = 0; i < recipe.names.size(); ++i) {
    const auto found =
        std::ranges::find(kernels, result.loweredNames[i], &backend::KernelSymbol::symbol);
    if (found != kernels.end()) named.push_back({recipe.names[i], found->symbol, found->signature});
  }
  std::erase_if(kernels, [&](const backend::KernelSymbol& kernel) {
    return contains(kernel.name, "<") || std::ranges::count(recipe.names, kernel.name) != 0;
  });
  kernels.insert(kernels.end(), named.begin(), named.end());
  return kernels;
}

// Takes 8% less time for a small kernel. Nothing if the recipe does not suit it, or fails with it.
std::optional<Tracked> compileMinimal(const Nvrtc& nvrtc, const Recipe& recipe,
                                      std::vector<std::string> options) {
  if (nvrtc.version() < 124 || !suitsMinimal(recipe)) return std::nullopt;
  options.emplace_back("--minimal");
  Tracked tracked = compileTracked(nvrtc, recipe.text(), recipe, options);
  if (!tracked.result.succeeded) return std::nullopt;
  return tracked;
}

class CudaCompiler final : public backend::Compiler {
 public:
  explicit CudaCompiler(const Config& config)
      : setting_(config.nvrtc), toolkit_(Toolkit::find(setting_)) {}

  [[nodiscard]] backend::Language language() const override { return backend::Language::cuda; }

  [[nodiscard]] bool isForGpu(std::string_view) const override { return true; }

  [[nodiscard]] std::string identity() const override {
    if (const auto library = toolkit_.nvrtc.empty() ? std::nullopt : fingerprint(toolkit_.nvrtc)) {
      return fmt::format("NVRTC {:016x}", library->low);
    }
    if (!setting_.empty())
      fail(ErrorCode::unavailable, "KILN_NVRTC names {}, which cannot be read", setting_);
    fail(ErrorCode::unavailable,
         "NVRTC is not installed: install the CUDA toolkit, or set KILN_NVRTC to libnvrtc.so");
  }

  [[nodiscard]] std::vector<std::string> includeDirs() const override {
    return {toolkit_.includeDir, toolkit_.includeDir + "/cccl"};
  }

  void prepare(Recipe& recipe, bool debug) const override {
    std::erase_if(recipe.options, [&](std::string_view option) {
      if (!consume(option, "-arch=") && !consume(option, "--gpu-architecture=")) return false;
      recipe.target = option;
      return true;
    });
    recipe.target = parseTarget(recipe.target).name();
    if (debug) recipe.options.emplace_back("-lineinfo");
  }

  [[nodiscard]] backend::Output compile(const Recipe& recipe) const override {
    const Nvrtc& nvrtc = Nvrtc::open(toolkit_.nvrtc);
    backend::Output output;
    const Target target = nearestSupported(nvrtc, parseTarget(recipe.target), output.log);

    std::vector<std::string> options{"-arch=" + target.name()};
    // NVRTC's own cache would double the writes, open the driver, and hide what was read.
    if (nvrtc.version() >= 129) options.emplace_back("--no-cache");
    // Or the names of internal symbols would hold the time and the process's number.
    if (nvrtc.version() >= 130 && !contains(join(recipe.options, " "), "-frandom-seed"))
      options.emplace_back("--frandom-seed=1");
    for (const std::string& dir : recipe.includeDirs) options.push_back("-I" + dir);
    for (const std::string& dir : includeDirs()) options.push_back("-I" + dir);
    options.insert(options.end(), recipe.options.begin(), recipe.options.end());

    auto tracked = OpenWatch::works() ? precompiled_.compile(nvrtc, recipe, options) : std::nullopt;
    if (!tracked) tracked = compileMinimal(nvrtc, recipe, options);
    if (!tracked) tracked = compileTracked(nvrtc, recipe.text(), recipe, options);
    Nvrtc::Result& result = tracked->result;
    if (!result.succeeded) throw CompileError("the compiler found errors", result.log);

    if (result.ptx.empty())
      throw CompileError("NVRTC made no code that can be loaded; -dlto needs a linker", result.log);
    output.log += result.log;
    output.binary.kernels = listKernels(result, recipe);
    output.binary.isStateless = !declaresVariables(result.ptx);
    output.binary.format = result.cubin.empty() ? "ptx" : "cubin";
    output.binary.code = std::move(result.cubin.empty() ? result.ptx : result.cubin);
    output.files = std::move(tracked->files);
    if (!OpenWatch::works() && mayReadFiles(recipe)) {
      output.untracked = "only a worker can see which headers NVRTC reads";
    }
    for (const backend::FileUse& file : output.files) {
      if (!file.path.starts_with('/'))
        output.untracked = "NVRTC read the relative path " + file.path;
    }
    return output;
  }

 private:
  std::string setting_;
  Toolkit toolkit_;
  mutable PrecompiledHeaders precompiled_;  // Used only in a worker, which has one thread.
};

}  // namespace

std::unique_ptr<backend::Compiler> makeCompiler(const Config& config) {
  return std::make_unique<CudaCompiler>(config);
}

}  // namespace kiln::detail::cuda
