#pragma once

#include <condition_variable>
#include <kiln/status.hpp>

#include "backends/vulkan/logical_device.hpp"

namespace kiln::detail::vulkan {

/// How far one stream has come. Its batches are numbered from 1, and each signals its number.
class Timeline {
 public:
  explicit Timeline(const SharedDevice& device);

  [[nodiscard]] VkSemaphore semaphore() const { return semaphore_.get(); }
  /// `outcome` says how the submission went. A failure is final, and every wait throws it.
  void markSubmitted(std::uint64_t batch, const Status& outcome);
  [[nodiscard]] bool isSubmitted(std::uint64_t batch) const { return submitted_ >= batch; }
  [[nodiscard]] bool isDone(std::uint64_t batch);
  void awaitSubmitted(std::uint64_t batch);
  void awaitDone(std::uint64_t batch);

 private:
  Owned<VkSemaphore, &Api::vkDestroySemaphore> semaphore_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<std::uint64_t> submitted_ = 0;
  std::atomic<std::uint64_t> done_ = 0;  // At least this far.
  Status failure_;
};

/// The end of one batch.
struct Point {
  std::shared_ptr<Timeline> timeline;
  std::uint64_t batch = 0;
};

}  // namespace kiln::detail::vulkan
