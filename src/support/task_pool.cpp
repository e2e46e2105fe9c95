#include "support/task_pool.hpp"

#include "support/fail.hpp"

namespace kiln::detail {

TaskPool::~TaskPool() {
  if (Holder* holder = state_.find()) {
    const std::lock_guard lock(holder->shared->mutex);
    holder->shared->closed = true;
    holder->shared->work.notify_all();
  }
}

void TaskPool::submit(std::function<void()> task, Priority priority) {
  const std::shared_ptr<Shared>& shared = state_.get().shared;
  const std::lock_guard lock(shared->mutex);
  if (shared->threads < threads_ && shared->queue.size() >= shared->threads - shared->busy) {
    if (quietly([&] { startThread([shared] { serve(*shared); }); })) {
      ++shared->threads;
    } else if (shared->threads == 0) {
      fail(ErrorCode::outOfMemory, "cannot start a thread");
    }
  }
  const std::size_t place = priority == Priority::low ? shared->queue.size() : shared->normal;
  shared->queue.insert(shared->queue.begin() + static_cast<std::ptrdiff_t>(place), std::move(task));
  if (priority == Priority::normal) ++shared->normal;
  shared->work.notify_one();
}

void TaskPool::cancel() {
  Shared& shared = *state_.get().shared;
  std::deque<std::function<void()>> dropped;  // Destroyed after the lock is released.
  const std::lock_guard lock(shared.mutex);
  dropped.swap(shared.queue);
  shared.normal = 0;
  shared.idle.notify_all();
}

bool TaskPool::drain(std::chrono::milliseconds most) {
  Shared& shared = *state_.get().shared;
  std::unique_lock lock(shared.mutex);
  return shared.idle.wait_for(lock, most, [&] { return shared.queue.empty() && shared.busy == 0; });
}

void TaskPool::serve(Shared& shared) {
  std::unique_lock lock(shared.mutex);
  for (;;) {
    shared.work.wait_for(lock, std::chrono::seconds(2),
                         [&] { return shared.closed || !shared.queue.empty(); });
    if (shared.queue.empty()) break;
    std::function<void()> task = std::move(shared.queue.front());
    shared.queue.pop_front();
    if (shared.normal != 0) --shared.normal;
    ++shared.busy;
    lock.unlock();
    quietly(task);
    task = nullptr;
    lock.lock();
    --shared.busy;
    shared.idle.notify_all();
  }
  --shared.threads;
}

}  // namespace kiln::detail
