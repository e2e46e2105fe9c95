// The order between a module's uploads and its launches, which may be on any streams. A launch
// pays one load for it; the work is done by the upload, and by each stream's first launch after it.

#include "runtime/module_state.hpp"

namespace kiln::detail {
namespace {

QueueMask usersOf(const DevPtr& memory) {
  return memory.allocation != nullptr ? memory.allocation->users.mask() : 0;
}

}  // namespace

void ModuleState::join(Queue& queue) {
  const Lock lock(mutex_);
  memory_.users.add(queue.bit);
  if (lastUpload_ && lastUpload_->isDone()) lastUpload_.reset();
  if (lastUpload_ && queue.stream->isCapturing()) {
    lastUpload_->sync();  // A capture cannot wait for work outside it.
  } else {
    queue.waitFor(lastUpload_);
  }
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
  const QueueMask endUsers = usersOf(to) | usersOf(from);
  auto carrier = context().call([&] {
    return chooseCarrier(usersOf(from) != 0 ? usersOf(from) : endUsers, memory_.users.mask());
  });
  const auto bystanders = queues.live(endUsers);
  const Fence earlier = queues.fence(endUsers | memory_.users.mask(), carrier.get());

  const Lock lock(mutex_);
  context().call([&] {
    const bool capturing = carrier->stream->isCapturing();
    for (const auto& event : earlier.events) capturing ? event->sync() : carrier->waitFor(event);
    if (lastUpload_) capturing ? lastUpload_->sync() : carrier->waitFor(lastUpload_);
    transfer(*carrier);
    if (!to || capturing) return;

    memory_.users.add(carrier->bit);
    for (const DevPtr& end : {to, from}) {
      if (end.allocation != nullptr) end.allocation->users.add(carrier->bit);
    }
    lastUpload_ = carrier->stream->record(false);
    if (!lastUpload_) carrier->finish();
    sawUpload_.store(carrier->bit & ~sharedQueueBit, std::memory_order_release);
    // What these streams do to either end next must not overtake the transfer.
    for (const auto& queue : bystanders) {
      if (queue != carrier && !queue->stream->isCapturing()) queue->waitFor(lastUpload_);
    }
  });
  return carrier;
}

}  // namespace kiln::detail
