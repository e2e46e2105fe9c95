#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "support/process_life.hpp"

namespace kiln::detail {

/// Runs tasks in order on up to a fixed number of threads, which start when needed and end when
/// idle. A task may destroy the pool.
class TaskPool {
 public:
  explicit TaskPool(unsigned threads) : threads_(threads) {}
  TaskPool(const TaskPool&) = delete;
  TaskPool& operator=(const TaskPool&) = delete;
  ~TaskPool();

  enum class Priority { normal, low };

  /// Queues `task`. What it throws is dropped.
  void submit(std::function<void()> task, Priority priority = Priority::normal);
  /// Drops the tasks that have not started.
  void cancel();
  /// Waits until no task is queued or running. False if `most` passed first.
  bool drain(std::chrono::milliseconds most);

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable work;
    std::condition_variable idle;
    std::deque<std::function<void()>> queue;
    std::size_t normal = 0;  // How many at the front of the queue have that priority.
    unsigned threads = 0;
    unsigned busy = 0;
    bool closed = false;
  };
  struct Holder {
    std::shared_ptr<Shared> shared = std::make_shared<Shared>();
  };
  static void serve(Shared& shared);

  unsigned threads_;
  PerProcess<Holder> state_;
};

}  // namespace kiln::detail
