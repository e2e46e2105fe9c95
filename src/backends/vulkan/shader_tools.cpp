#include "backends/vulkan/shader_tools.hpp"

#include "support/environment.hpp"
#include "support/fail.hpp"
#include "support/process_life.hpp"
#include "support/shared_library.hpp"

namespace kiln::detail::vulkan {

std::string ShaderTools::path() {
  std::string found = findHelperFile("libkiln-shader-tools.so");
  if (found.empty())
    fail(ErrorCode::unavailable,
         "the shader compiler, libkiln-shader-tools.so, is not beside kiln-worker");
  return found;
}

const ShaderTools& ShaderTools::open() {
  static const ShaderTools& tools = []() -> const ShaderTools& {
    const ShaderTools* (*create)() = nullptr;
    SharedLibrary(path(), "the shader compiler").require(create, "kilnShaderTools");
    const ShaderTools& made = *create();
    watchForExit();
    return made;
  }();
  return tools;
}

}  // namespace kiln::detail::vulkan
