#pragma once

#include <functional>
#include <list>
#include <thread>

#include "backends/vulkan/timeline.hpp"

namespace kiln::detail::vulkan {

/// Gathers one stream's commands into command buffers, and submits them in order with its host
/// tasks.
///
/// A batch goes out when it is full, when someone asks for its end, or when the device has finished
/// the one before it. A thread of the stream's own sees to the last, and to whatever must first
/// wait for a host task or for another stream's unsubmitted work.
class Batcher : public std::enable_shared_from_this<Batcher> {
 public:
  using Task = std::function<void(const Status&)>;

  explicit Batcher(const SharedDevice& device);

  /// Has `write` add a command, which runs after all earlier ones. `keep` lasts until it has run.
  template <class F>
  void add(const F& write, std::shared_ptr<const void> keep = nullptr) {
    std::unique_lock lock(mutex_);
    write(beginCommand(lock, std::move(keep)));
    if (++open_.front().commands >= mostCommands) close(lock);
  }
  /// Runs `task` on the host after all earlier work, and before all later work.
  void addTask(Task task);
  /// Holds later work back until `point`.
  void waitFor(const Point& point);
  /// The end of the work so far, which is then on its way.
  Point end();
  /// Whether all work so far has finished.
  bool isIdle();
  /// Waits for all work. Throws a failure of the device.
  void drain();
  /// Lets the thread end.
  void stop();

 private:
  static constexpr unsigned mostCommands = 256;

  struct Batch {
    VkCommandBuffer buffer = nullptr;
    unsigned commands = 0;
    std::uint64_t number = 0;
    std::vector<Point> after;
    Task task;  // It runs before the commands.
    std::vector<std::shared_ptr<const void>> kept;
  };
  using Batches = std::list<Batch>;  // They are spliced from list to list, which allocates nothing.

  Batch& open(std::unique_lock<std::mutex>& lock);
  VkCommandBuffer beginCommand(std::unique_lock<std::mutex>& lock,
                               std::shared_ptr<const void> keep);
  void close(std::unique_lock<std::mutex>& lock);
  void submit(const Batch& batch);
  void reclaim();
  // At exit the thread is gone. This has the waits for its work throw.
  void abandon();
  void wake();
  void serve();

  SharedDevice device_;
  LogicalDevice::Queue& queue_;
  std::shared_ptr<Timeline> timeline_;
  Owned<VkCommandPool, &Api::vkDestroyCommandPool> pool_;
  std::mutex mutex_;
  std::condition_variable work_;
  Batches free_{8};
  Batches open_;     // At most one.
  Batches waiting_;  // For the thread to submit.
  Batches running_;
  std::uint64_t closed_ = 0;  // The number of the last batch that is no longer open.
  std::thread::id thread_;
  bool started_ = false;
  bool stopped_ = false;
};

}  // namespace kiln::detail::vulkan
