// The order between a module's uploads and its launches, which may be on any streams. A launch
// pays one load for it; the work is done by the upload, and by each stream's first launch after it.

#include "runtime/module_state.hpp"

namespace kiln::detail {

void ModuleState::join(Queue& queue) {
  const Lock lock(mutex_);
  memory_.users.add(queue.bit);
  if (lastUpload_ && lastUpload_->isDone()) lastUpload_.reset();
  queue.follow(lastUpload_);
  sawUpload_.fetch_or(queue.bit & ~sharedQueueBit, std::memory_order_release);
}

std::shared_ptr<Queue> ModuleState::chooseCarrier(QueueMask preferred, QueueMask others) {
  if (auto home = home_.lock(); home && !home->recording) return home;
  for (const QueueMask mask : {preferred, others}) {
    for (const auto& queue : context().queues.live(mask)) {
      if (!queue->stream->isCapturing()) return queue;
    }
  }
  return context().queues.utility();
}

std::shared_ptr<Queue> ModuleState::inOrder(const DevPtr& to, const DevPtr& from,
                                            const std::function<void(Queue&)>& transfer) {
  QueueSet& queues = context().queues;
  // Any stream may be working on native memory, but a stream's own copy answers to that alone.
  const auto usersOf = [&](const DevPtr& memory) {
    if (memory.allocation != nullptr) return memory.allocation->users.mask();
    return memory && home_.expired() ? allQueues : 0;
  };
  const QueueMask endUsers = usersOf(to) | usersOf(from);
  auto carrier = context().call([&] {
    return chooseCarrier(usersOf(from) != 0 ? usersOf(from) : endUsers, memory_.users.mask());
  });
  const auto bystanders = queues.live(endUsers);
  const Fence earlier = queues.fence(endUsers | memory_.users.mask(), carrier.get());

  const Lock lock(mutex_);
  context().call([&] {
    for (const auto& event : earlier.events) carrier->follow(event);
    carrier->follow(lastUpload_);
    transfer(*carrier);
    if (!to || carrier->stream->isCapturing()) return;

    memory_.users.add(carrier->bit);
    lastUpload_ = carrier->stream->record(false);
    if (!lastUpload_) carrier->finish();
    for (const DevPtr& end : {to, from}) {
      if (end.allocation != nullptr) end.allocation->noteTransfer(*carrier, lastUpload_);
    }
    sawUpload_.store(carrier->bit & ~sharedQueueBit, std::memory_order_release);
    // What these streams do to either end next must not overtake the transfer.
    for (const auto& queue : bystanders) {
      if (queue != carrier && !queue->stream->isCapturing()) queue->waitFor(lastUpload_);
    }
  });
  return carrier;
}

}  // namespace kiln::detail
