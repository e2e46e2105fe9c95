#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <kiln/info.hpp>
#include <string>
#include <vector>

#include "backends/common/driver_life.hpp"

// clang-format off
#define KILN_VULKAN_FUNCTIONS(X)                                                                  \
  X(vkEnumeratePhysicalDevices) X(vkEnumerateDeviceExtensionProperties)                           \
  X(vkGetPhysicalDeviceProperties2) X(vkGetPhysicalDeviceFeatures2)                               \
  X(vkGetPhysicalDeviceMemoryProperties) X(vkGetPhysicalDeviceQueueFamilyProperties)              \
  X(vkCreateDevice) X(vkDestroyDevice) X(vkGetDeviceQueue) X(vkQueueSubmit)                       \
  X(vkCreateBuffer) X(vkDestroyBuffer) X(vkGetBufferMemoryRequirements) X(vkAllocateMemory)       \
  X(vkFreeMemory) X(vkBindBufferMemory) X(vkMapMemory) X(vkGetBufferDeviceAddress)                \
  X(vkCreateShaderModule) X(vkDestroyShaderModule) X(vkCreatePipelineLayout)                      \
  X(vkDestroyPipelineLayout) X(vkCreatePipelineCache) X(vkDestroyPipelineCache)                   \
  X(vkGetPipelineCacheData) X(vkCreateComputePipelines) X(vkDestroyPipeline)                      \
  X(vkCreateSemaphore) X(vkDestroySemaphore) X(vkWaitSemaphores) X(vkGetSemaphoreCounterValue)    \
  X(vkCreateQueryPool) X(vkDestroyQueryPool) X(vkGetQueryPoolResults)                             \
  X(vkCreateCommandPool) X(vkDestroyCommandPool) X(vkAllocateCommandBuffers)                      \
  X(vkBeginCommandBuffer) X(vkEndCommandBuffer) X(vkCmdPipelineBarrier) X(vkCmdBindPipeline)      \
  X(vkCmdPushConstants) X(vkCmdDispatch) X(vkCmdCopyBuffer) X(vkCmdFillBuffer)                    \
  X(vkCmdUpdateBuffer) X(vkCmdResetQueryPool) X(vkCmdWriteTimestamp)
// clang-format on

namespace kiln::detail::vulkan {

/// A Vulkan structure with its type set and all else zero.
template <class T>
T blank(VkStructureType type) {
  T value{};
  value.sType = type;
  return value;
}

/// Throws an Error that says what `call` returned, unless it succeeded.
void check(VkResult result, std::string_view call);

/// The features that Kiln turns on where a device has them.
struct Features {
  VkPhysicalDeviceFeatures2 core =
      blank<VkPhysicalDeviceFeatures2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
  VkPhysicalDeviceVulkan11Features v11 = blank<VkPhysicalDeviceVulkan11Features>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  VkPhysicalDeviceVulkan12Features v12 = blank<VkPhysicalDeviceVulkan12Features>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);

  /// Links the three, for one call.
  VkPhysicalDeviceFeatures2* chained() {
    core.pNext = &v11;
    v11.pNext = &v12;
    return &core;
  }
};

struct PhysicalDevice {
  VkPhysicalDevice handle = nullptr;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  VkDeviceSize largestAllocation = 0;
  VkSubgroupFeatureFlags subgroupOperations = 0;
  Features features;
  std::uint32_t family = 0;  ///< The queue family that Kiln uses.
  VkQueueFamilyProperties queues{};
  DeviceInfo info;
  std::string lacks;  ///< Why it cannot be used; empty if it can.
};

/// The loader and an instance, opened at run time so that one build of Kiln runs with or without
/// them.
struct Api : DriverLife {
  /// Opens them once. Throws `unavailable`, saying why.
  static const Api& get();

#define KILN_DECLARE(name) PFN_##name name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  KILN_VULKAN_FUNCTIONS(KILN_DECLARE)
#undef KILN_DECLARE

  std::vector<PhysicalDevice> devices;  ///< Those that can be used, the best first.
  std::string leftOut;                  ///< The others, each with its reason.
};

}  // namespace kiln::detail::vulkan

/// Calls the function `name` and checks the result.
#define KILN_VK(api, name, ...) ::kiln::detail::vulkan::check((api).name(__VA_ARGS__), #name)
