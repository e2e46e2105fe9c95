#include "compile/toolchain.hpp"

namespace kiln::detail {

Toolchain::Toolchain(const backend::Backend& backend, const Config& config, bool isBuiltIn)
    : backendName(backend.name()),
      compiler(backend.createCompiler(config)),
      runsInWorker(isBuiltIn) {
  if (!compiler)
    throw Error(ErrorCode::notSupported, "compiling is not supported on " + backendName);
  problem = attempt([&] { identity = compiler->identity(); }).status();
  includeDirs = compiler->includeDirs();
}

}  // namespace kiln::detail
