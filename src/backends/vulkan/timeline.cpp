#include "backends/vulkan/timeline.hpp"

namespace kiln::detail::vulkan {

Timeline::Timeline(const SharedDevice& device) : semaphore_(device) {
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE, 0};
  const VkSemaphoreCreateInfo wanted{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0};
  KILN_VK(device->api, vkCreateSemaphore, device->handle, &wanted, nullptr, semaphore_.out());
}

void Timeline::markSubmitted(std::uint64_t batch, const Status& outcome) {
  const std::lock_guard lock(mutex_);
  if (failure_.ok()) failure_ = outcome;
  submitted_ = std::max(submitted_.load(), batch);
  changed_.notify_all();
}

void Timeline::awaitSubmitted(std::uint64_t batch) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return isSubmitted(batch); });
  failure_.throwIfFailed();
}

bool Timeline::isDone(std::uint64_t batch) {
  if (done_ >= batch) return true;
  if (!isSubmitted(batch)) return false;
  awaitSubmitted(batch);
  const LogicalDevice& device = semaphore_.device();
  std::uint64_t reached = 0;
  KILN_VK(device.api, vkGetSemaphoreCounterValue, device.handle, semaphore(), &reached);
  if (reached >= batch) awaitDone(batch);
  return reached >= batch;
}

void Timeline::awaitDone(std::uint64_t batch) {
  if (done_ >= batch) return;
  awaitSubmitted(batch);
  const LogicalDevice& device = semaphore_.device();
  VkSemaphore handle = semaphore();
  const VkSemaphoreWaitInfo wanted{
      VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &handle, &batch};
  KILN_VK(device.api, vkWaitSemaphores, device.handle, &wanted, ~std::uint64_t{0});
  done_ = batch;
}

}  // namespace kiln::detail::vulkan
