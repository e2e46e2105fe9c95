#include "compile/toolchain.hpp"

#include <fmt/core.h>

#include "compile/recipe.hpp"

namespace kiln::detail {

Toolchain::Toolchain(const backend::Backend& backend, const Config& config, bool isBuiltIn)
    : backendName(backend.name()),
      compiler(backend.createCompiler(config)),
      runsInWorker(isBuiltIn) {
  if (!compiler)
    throw Error(ErrorCode::notSupported, "compiling is not supported on " + backendName);
  problem = attempt([&] { identity = compiler->identity(); }).status();
  static const Digest portable = Digest::of(portableHeader().text);
  if (problem.ok()) nameInKeys = fmt::format("{}, portable.h {:016x}", identity, portable.low);
  includeDirs = compiler->includeDirs();
}

backend::Output Toolchain::compile(const backend::Recipe& recipe,
                                   const std::string& expected) const {
  backend::Output output = compiler->compile(recipe);
  if (identity != expected || compiler->identity() != expected)
    output.untracked = "the compiler has been replaced";
  return output;
}

}  // namespace kiln::detail
