#include "compile/worker_pool.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace kiln::detail {
namespace {

using namespace std::chrono_literals;

// Other processes may be waiting for the machine's seats, so those go back soon.
constexpr auto firstSeatIdleTime = 10s;
constexpr auto otherSeatIdleTime = 2s;

}  // namespace

WorkerPool::~WorkerPool() { stopIdle(); }

void WorkerPool::stopIdle() {
  Holder* holder = state_.find();
  if (holder == nullptr) return;
  Shared& shared = *holder->shared;
  std::unique_lock lock(shared.mutex);
  shared.retire(lock, [](const Seat&) { return true; });
  shared.changed.wait(lock, [&] { return shared.ending == 0; });
}

void WorkerPool::Shared::retire(std::unique_lock<std::mutex>& lock,
                                const std::function<bool(const Seat&)>& due) {
  std::vector<std::unique_ptr<Seat>> retired;
  for (auto& seat : idle) {
    if (!due(*seat)) continue;
    --seats;
    firstTaken = firstTaken && !seat->first;
    seat->worker->kill();
    retired.push_back(std::move(seat));
  }
  if (retired.empty()) return;
  std::erase(idle, nullptr);
  ++ending;
  lock.unlock();
  retired.clear();
  lock.lock();
  --ending;
  changed.notify_all();
}

void WorkerPool::Shared::sweepUntilEmpty() {
  std::unique_lock lock(mutex);
  while (!changed.wait_for(lock, 500ms, [&] { return seats == 0; })) {
    const auto now = std::chrono::steady_clock::now();
    retire(lock, [&](const Seat& seat) {
      return now - seat.idleSince > (seat.first ? firstSeatIdleTime : otherSeatIdleTime);
    });
  }
  hasJanitor = false;
}

void WorkerPool::GiveBack::operator()(Seat* seat) const noexcept {
  std::unique_ptr<Seat> owned(seat);
  const std::lock_guard lock(shared->mutex);
  if (seat->worker) {
    seat->idleSince = std::chrono::steady_clock::now();
    shared->idle.push_back(std::move(owned));  // Within the capacity that acquire() reserved.
    shared->hasJanitor = shared->hasJanitor ||
                         quietly([&] { startThread([all = shared] { all->sweepUntilEmpty(); }); });
  } else {
    --shared->seats;
    shared->firstTaken = shared->firstTaken && !seat->first;
    owned.reset();
  }
  shared->changed.notify_all();
}

std::unique_ptr<WorkerPool::Seat> WorkerPool::tryTake(Shared& shared, Digest affinity) {
  if (!shared.idle.empty()) {
    const auto best = std::ranges::max_element(shared.idle, {}, [&](const auto& seat) {
      return std::tuple(seat->affinity == affinity, seat->first, seat->idleSince);
    });
    std::unique_ptr<Seat> seat = std::move(*best);
    shared.idle.erase(best);
    return seat;
  }
  if (shared.seats >= seats_) return nullptr;
  auto seat = std::make_unique<Seat>();
  seat->first = !shared.firstTaken;
  if (!seat->first) seat->machineSeat = tryMachineSeat_();
  if (seat->machineSeat.state() == FileLock::State::busy) return nullptr;
  shared.idle.reserve(shared.seats + 1);
  shared.firstTaken = true;
  ++shared.seats;
  return seat;
}

WorkerPool::Lease WorkerPool::acquire(Digest affinity, const std::function<bool()>& isUrgent,
                                      const Worker::Watchdog& watchdog) {
  const std::shared_ptr<Shared>& shared = state_.get().shared;
  std::unique_lock lock(shared->mutex);
  for (;;) {
    if (isUrgent() ||
        std::ranges::none_of(shared->waiters, [](const auto* other) { return (*other)(); })) {
      if (auto seat = tryTake(*shared, affinity)) {
        if (!shared->idle.empty())
          shared->changed.notify_all();  // For those who let this one go first.
        return {seat.release(), GiveBack{shared}};
      }
    }
    const auto place = shared->waiters.insert(shared->waiters.end(), &isUrgent);
    shared->changed.wait_for(lock, 50ms);
    shared->waiters.erase(place);
    watchdog();
  }
}

}  // namespace kiln::detail
