// Stands in for the Vulkan loader, and makes the real one's devices differ as VULKAN_FAULT says:
//   no-addresses, no-doubles   they lack that feature
//   caching                    their pipeline caches hold something, and say when they are given it
//   other-driver               the same, with another cache UUID

#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

constexpr std::size_t headerBytes = sizeof(VkPipelineCacheHeaderVersionOne);
VkInstance known = nullptr;

bool has(std::string_view fault) {
  return std::getenv("VULKAN_FAULT") == fault;  // NOLINT(*-mt-unsafe)
}

PFN_vkVoidFunction real(VkInstance instance, const char* name) {
  static const auto find = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen(KILN_VULKAN_LOADER, RTLD_NOW), "vkGetInstanceProcAddr"));
  return find(instance, name);
}
#define KILN_REAL(name) reinterpret_cast<PFN_##name>(real(known, #name))

void getFeatures(VkPhysicalDevice device, VkPhysicalDeviceFeatures2* features) {
  KILN_REAL(vkGetPhysicalDeviceFeatures2)(device, features);
  if (has("no-doubles")) features->features.shaderFloat64 = VK_FALSE;
  for (auto* next = static_cast<VkBaseOutStructure*>(features->pNext); next != nullptr;
       next = next->pNext) {
    if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES &&
        has("no-addresses")) {
      reinterpret_cast<VkPhysicalDeviceVulkan12Features*>(next)->bufferDeviceAddress = VK_FALSE;
    }
  }
}

void getProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties2* properties) {
  KILN_REAL(vkGetPhysicalDeviceProperties2)(device, properties);
  if (has("other-driver")) ++properties->properties.pipelineCacheUUID[0];
}

VkResult createCache(VkDevice device, const VkPipelineCacheCreateInfo* wanted,
                     const VkAllocationCallbacks* allocator, VkPipelineCache* cache) {
  std::printf("the pipeline cache starts with %zu bytes\n", wanted->initialDataSize);
  VkPipelineCacheCreateInfo empty = *wanted;
  empty.initialDataSize = 0;
  return KILN_REAL(vkCreatePipelineCache)(device, &empty, allocator, cache);
}

VkResult getCache(VkDevice device, VkPipelineCache cache, std::size_t* size, void* data) {
  *size = headerBytes + 68;
  if (data == nullptr) return VK_SUCCESS;
  std::memset(data, 'x', *size);
  // A driver may write nothing at all into less room than it needs.
  std::size_t wholeSize = 0;
  KILN_REAL(vkGetPipelineCacheData)(device, cache, &wholeSize, nullptr);
  std::string whole(wholeSize, '\0');
  KILN_REAL(vkGetPipelineCacheData)(device, cache, &wholeSize, whole.data());
  std::memcpy(data, whole.data(), headerBytes);
  return VK_SUCCESS;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) PFN_vkVoidFunction vkGetInstanceProcAddr(
    VkInstance instance, const char* name) {
  known = instance;
  const std::string_view wanted = name;
  if (wanted == "vkGetPhysicalDeviceFeatures2")
    return reinterpret_cast<PFN_vkVoidFunction>(getFeatures);
  if (wanted == "vkGetPhysicalDeviceProperties2")
    return reinterpret_cast<PFN_vkVoidFunction>(getProperties);
  if (wanted == "vkCreatePipelineCache") return reinterpret_cast<PFN_vkVoidFunction>(createCache);
  if (wanted == "vkGetPipelineCacheData") return reinterpret_cast<PFN_vkVoidFunction>(getCache);
  return real(instance, name);
}
