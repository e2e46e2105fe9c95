#include "stream_in_use.hpp"

#include "device/access.hpp"
#include "device/device_state.hpp"
#include "reminder.hpp"
#include "support/log.hpp"
#include "waits.hpp"

namespace kiln::python {
namespace {

constexpr std::chrono::milliseconds shortestDelay{2};
constexpr std::chrono::milliseconds longestDelay{64};

// Dropping an object runs any Python code, and lets other threads in. So loops go over a copy of
// `streams`, and objects leave their map before they are dropped.
struct Holders {
  std::vector<std::shared_ptr<StreamInUse>> streams;
  detail::PerProcess<Reminder> reminder;
  std::chrono::milliseconds delay = shortestDelay;
  bool isExiting = false;
};

Holders& holders() {
  static detail::Immortal<Holders> all;
  return *all;
}

}  // namespace

StreamInUse::~StreamInUse() {
  const Unlocked unlocked;
  stream = {};  // It waits for its work.
}

bool StreamInUse::holdLonger(nb::handle object) {
  const auto known = held_.find(object.ptr());
  if (known != held_.end()) known->second.number = ++holds_;
  return known != held_.end();
}

void StreamInUse::hold(nb::handle object, std::size_t bytes) {
  if (holdLonger(object) || isCapturing()) return;
  Holders& all = holders();
  if (held_.empty()) {
    all.reminder.get().set(all.delay = shortestDelay, collect);
    all.streams.push_back(shared_from_this());
  }
  held_.try_emplace(object.ptr(), Held{nb::borrow(object), bytes, ++holds_});
  heldBytes_ += bytes;
  if (all.isExiting || holdsTooMuchAlone()) awaitHeld();
}

void StreamInUse::addOwner(nb::handle object) {
  constexpr std::size_t most = 4;
  owners_.push_back(nb::borrow(object));
  if (owners_.size() <= most) return;
  // The first stays, as the likeliest to have made the stream.
  const nb::object oldest = std::move(owners_[1]);
  owners_.erase(owners_.begin() + 1);
  hold(oldest, 0);
}

// A loop that makes and drops an array in each turn can be a thousand launches ahead of the device.
bool StreamInUse::holdsTooMuchAlone() {
  constexpr std::size_t step = std::size_t{64} << 20U;
  if (heldBytes_ < bytesAtLastCount_ + step) return false;
  bytesAtLastCount_ = heldBytes_;
  std::size_t alone = 0;
  for (const auto& [object, held] : held_) alone += Py_REFCNT(object) == 1 ? held.bytes : 0;
  return alone > std::max<std::size_t>(step, stream.device().info().memoryBytes / 16);
}

bool StreamInUse::isCapturing() const {
  const detail::Queue& queue = detail::Access::queue(stream);
  return queue.context.call([&] { return queue.stream->isCapturing(); });
}

// By an event, which leaves the stream's error for the program to take.
void StreamInUse::awaitHeld() {
  const std::uint64_t number = holds_;
  awaitBuilds();
  const auto waited = withoutLock([&] {
    return attempt([&] {
      const Event end = stream.device().createEvent();
      stream.record(end);
      end.sync();
    });
  });
  if (waited) dropUpTo(number);
}

void StreamInUse::dropUpTo(std::uint64_t number) {
  const auto self = shared_from_this();
  std::vector<nb::object> dropped;
  for (auto item = held_.begin(); item != held_.end();) {
    if (item->second.number > number) {
      ++item;
      continue;
    }
    heldBytes_ -= item->second.bytes;
    dropped.push_back(std::move(item->second.object));
    item = held_.erase(item);
  }
  bytesAtLastCount_ = std::min(bytesAtLastCount_, heldBytes_);
  if (marked_ <= number) mark_.reset();
  if (held_.empty()) std::erase(holders().streams, self);
  for (nb::object& object : dropped) orPark([&] { Py_DecRef(object.release().ptr()); });
}

void StreamInUse::awaitBuilds() {
  if (const auto steps = detail::Access::queue(stream).held; steps->isActive())
    runInterruptibly([steps, device = stream.device()] { steps->flush(); });
}

void StreamInUse::sync() {
  const std::uint64_t number = holds_;
  awaitBuilds();
  const Status status = withoutLock([&] { return stream.takeStatus(); });
  dropUpTo(number);
  status.throwIfFailed();
}

void StreamInUse::follow(StreamInUse& other) {
  withoutLock([&] {
    const Event event = stream.device().createEvent();
    other.stream.record(event);
    stream.wait(event);
  });
}

void StreamInUse::collect() noexcept {
  Holders& all = holders();
  all.delay = std::min(2 * all.delay, longestDelay);
  detail::tryOrLog("drop the arrays of finished launches", [&] {
    for (const auto& one : std::vector(all.streams))
      detail::tryOrLog("ask whether a stream's launches have ended", [&] { one->dropFinished(); });
    if (!all.streams.empty()) all.reminder.get().set(all.delay, collect);
  });
}

void StreamInUse::dropFinished() {
  if (const std::optional<Event> earlier = std::exchange(mark_, {})) {
    if (!earlier->isDone()) return void(mark_ = earlier);
    holders().delay = shortestDelay;
    dropUpTo(marked_);
  }
  if (held_.empty() || isCapturing()) return;
  const Event mark = stream.device().createEvent();
  stream.record(mark);
  if (isCapturing()) return;  // Another thread has just begun to capture it.
  mark_ = mark;
  marked_ = holds_;
}

void StreamInUse::collectIfDue() noexcept {
  if (Reminder* reminder = holders().reminder.find(); reminder != nullptr && reminder->takeIfDue())
    collect();
}

void StreamInUse::syncAll(const Device& device) {
  std::vector<std::pair<std::shared_ptr<StreamInUse>, std::uint64_t>> waitedFor;
  for (const auto& one : holders().streams) {
    if (one->stream.device() == device && !one->isCapturing())
      waitedFor.emplace_back(one, one->holds_);
  }
  detail::QueueSet& queues = detail::Access::shared(device)->context->queues;
  if (std::ranges::any_of(queues.live(detail::allQueues),
                          [](const auto& queue) { return queue->held->isActive(); }))
    runInterruptibly([device, &queues] { queues.flush(detail::allQueues); });
  withoutLock([&] { device.sync(); });
  for (const auto& [one, number] : waitedFor) one->dropUpTo(number);
}

void StreamInUse::finishAtExit() {
  Holders& all = holders();
  all.isExiting = true;
  all.reminder.get().stop();
  for (const auto& one : std::vector(all.streams)) {
    if (!one->isCapturing()) one->awaitHeld();
  }
}

void StreamInUse::forgetAfterFork() {
  for (const auto& one : std::vector(holders().streams)) one->dropUpTo(one->holds_);
}

}  // namespace kiln::python
