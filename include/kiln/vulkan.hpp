#pragma once

/// @file
/// The Vulkan backend's own types. It needs `<vulkan/vulkan_core.h>`, but nothing here links the
/// loader.

#include <vulkan/vulkan_core.h>

#include <kiln/engine.hpp>

namespace kiln {

namespace detail {

struct VulkanTraits : PointerTraits<VkShaderModule, VkPipelineLayout, DevPtr> {
  static constexpr std::string_view backend = "vulkan";
  static DevPtr fromDevPtr(const DevPtr& memory) noexcept { return memory; }
};

}  // namespace detail

/// Vulkan's own types.
namespace vulkan {

/// The KernelInterface of Vulkan. A kernel has a pipeline for each block size, so its handle is the
/// layout that they share. Only handles that Kiln made can be wrapped.
using Kernel = detail::KernelOf<detail::VulkanTraits>;

/// @{
/// The driver's handles, which stay Kiln's.
[[nodiscard]] inline VkDevice native(const Device& device) {
  detail::requireBackend(device, "vulkan");
  return static_cast<VkDevice>(device.native());
}
[[nodiscard]] inline VkShaderModule native(const Program& program) {
  return static_cast<VkShaderModule>(program.native());
}
[[nodiscard]] inline VkDeviceAddress native(const DevPtr& memory) {
  return reinterpret_cast<std::uintptr_t>(memory.address());
}
/// @}

}  // namespace vulkan
}  // namespace kiln
