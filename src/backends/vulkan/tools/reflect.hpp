#pragma once

#include "backends/vulkan/shader_tools.hpp"

namespace kiln::detail::vulkan {

/// Reads the compute entry point `name` from valid SPIR-V. Throws if Kiln cannot launch it.
Reflection reflectEntryPoint(std::vector<std::uint32_t> words, const std::string& name);

}  // namespace kiln::detail::vulkan
