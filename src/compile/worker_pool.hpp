#pragma once

#include <condition_variable>
#include <functional>
#include <kiln/digest.hpp>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "compile/worker.hpp"
#include "support/file_lock.hpp"
#include "support/process_life.hpp"

namespace kiln::detail {

/// Bounds the compiles that run at once, and keeps workers between them.
///
/// A compile needs a seat, and a seat keeps its worker. A process's first seat is free. Each
/// further one needs one of the machine's, so that many processes on one cache do not each start a
/// full pool. Idle seats are given up, and their workers end.
class WorkerPool {
  struct Shared;

 public:
  struct Seat {
    std::unique_ptr<Worker> worker;  ///< Null until the holder starts one.
    Digest affinity;                 ///< What the worker has compiled last.
    FileLock machineSeat;
    bool first = false;
    std::chrono::steady_clock::time_point idleSince;
  };
  struct GiveBack {
    std::shared_ptr<Shared> shared;
    void operator()(Seat* seat) const noexcept;
  };
  using Lease = std::unique_ptr<Seat, GiveBack>;

  /// `tryMachineSeat` tries once to take any of the machine's seats.
  WorkerPool(unsigned seats, std::function<FileLock()> tryMachineSeat)
      : seats_(seats), tryMachineSeat_(std::move(tryMachineSeat)) {}
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  /// Waits for a seat, if possible one whose worker has `affinity`. Callers for which `isUrgent`
  /// holds, which may change as they wait, go first.
  Lease acquire(Digest affinity, const std::function<bool()>& isUrgent,
                const Worker::Watchdog& watchdog);
  /// Ends the workers that are idle now.
  void stopIdle();

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<std::unique_ptr<Seat>> idle;
    unsigned seats = 0;
    std::list<const std::function<bool()>*> waiters;  // Each says whether it is urgent.
    bool firstTaken = false;
    bool hasJanitor = false;
    unsigned ending = 0;  // Batches of workers that are being ended outside the lock.

    void retire(std::unique_lock<std::mutex>& lock, const std::function<bool(const Seat&)>& due);
    void sweepUntilEmpty();
  };
  struct Holder {
    std::shared_ptr<Shared> shared = std::make_shared<Shared>();
  };
  std::unique_ptr<Seat> tryTake(Shared& shared, Digest affinity);

  unsigned seats_;
  std::function<FileLock()> tryMachineSeat_;
  PerProcess<Holder> state_;
};

}  // namespace kiln::detail
