#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <span>

#include "backends/vulkan/api.hpp"

namespace kiln::detail::vulkan {

/// A VkDevice and its queues. Whatever is made on it holds it.
class LogicalDevice {
 public:
  /// Streams share these, and submit only work that waits for nothing unsubmitted, so none holds up
  /// another.
  struct Queue {
    VkQueue handle = nullptr;
    std::mutex mutex;
  };

  explicit LogicalDevice(const PhysicalDevice& of);
  LogicalDevice(const LogicalDevice&) = delete;
  LogicalDevice& operator=(const LogicalDevice&) = delete;
  ~LogicalDevice();

  /// Each in turn.
  Queue& nextQueue() { return queues_[turn_++ % queues_.size()]; }
  /// Throws `notSupported`, naming the feature, if `spirv` declares a capability that the device
  /// lacks.
  void requireCapabilities(std::span<const std::uint32_t> spirv) const;

  const Api& api = Api::get();
  const PhysicalDevice& physical;
  VkDevice handle = nullptr;

 private:
  std::deque<Queue> queues_;
  std::atomic<std::size_t> turn_ = 0;
};

using SharedDevice = std::shared_ptr<LogicalDevice>;

/// Owns an object of a device, which the Api's member `destroy` frees.
template <class T, auto destroy>
class Owned {
 public:
  explicit Owned(SharedDevice device) : device_(std::move(device)) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle_ != nullptr && device_->api.canCleanUp())
      (device_->api.*destroy)(device_->handle, handle_, nullptr);
  }

  [[nodiscard]] T get() const noexcept { return handle_; }
  /// Where the driver writes a new object.
  [[nodiscard]] T* out() noexcept { return &handle_; }
  [[nodiscard]] LogicalDevice& device() const noexcept { return *device_; }

 private:
  SharedDevice device_;
  T handle_ = nullptr;
};

}  // namespace kiln::detail::vulkan
