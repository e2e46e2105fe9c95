#include "kernel/kernel_future.hpp"

#include <condition_variable>

#include "kernel/kernel_access.hpp"
#include "support/cancellation.hpp"

namespace kiln {

using namespace detail;

/// A request that the pool and any caller of get() may each take up. Only one of them builds, since
/// they take the same lock.
struct detail::FutureState {
  std::shared_ptr<DeviceState> device;
  std::atomic<bool> isCancelled = false;
  Mutex mutex;
  PerProcess<std::condition_variable_any> finished;
  std::shared_ptr<const MissedRequest> miss;  // Null once there is a result.
  KernelHandle kernel;
  Status failure;
  PerProcess<std::weak_ptr<void>> task;  // Expired unless the pool has it.

  /// Queues the request, unless it is queued. False if no thread can start.
  static bool start(const std::shared_ptr<FutureState>& future) {
    const auto token = std::make_shared<bool>();
    Lock lock(future->mutex);
    if (!future->miss || !future->task.get().expired()) return true;
    future->task.get() = token;
    lock.unlock();
    return tryOrLog("start a build in the background", [&] {
      future->device->services->runInBackground([future, token] { future->complete(); });
    });
  }

  void finish(KernelHandle result, Status status) {
    const Lock lock(mutex);
    if (!std::exchange(miss, nullptr)) return;
    kernel = std::move(result);
    failure = std::move(status);
    if (auto* waiters = finished.find()) waiters->notify_all();
  }

  /// Without `mayWait`, it gives up if the kernel is not at hand.
  void complete(bool mayWait = true) {
    Lock lock(mutex);
    const std::shared_ptr<const MissedRequest> wanted = miss;
    lock.unlock();
    if (!wanted) return;
    try {
      const CancelScope scope(isCancelled);
      DeviceKernels& kernels = *device->kernels;
      if (auto found = mayWait ? kernels.resolve(*wanted) : kernels.resolveIfAtHand(*wanted))
        finish(*std::move(found), {});
    } catch (const Cancelled&) {
      // Either cancel() has set the result, or the Engine is gone and a later get() does the work.
    } catch (...) {
      finish({}, Status(std::current_exception()));
    }
  }
};

KernelFuture detail::resolveLater(const std::shared_ptr<DeviceState>& device, MissedRequest miss) {
  const auto future = std::make_shared<FutureState>();
  future->device = device;
  future->miss = std::make_shared<const MissedRequest>(std::move(miss));
  FutureState::start(future);  // If it cannot, get() does the work.
  return Access::make<KernelFuture>(future);
}

KernelFuture detail::readyFuture(KernelHandle kernel, Status failure) {
  const auto future = std::make_shared<FutureState>();
  future->kernel = std::move(kernel);
  future->failure = std::move(failure);
  return Access::make<KernelFuture>(future);
}

bool detail::completeIfAtHand(const KernelFuture& future) {
  Access::state(future, "KernelFuture").complete(false);
  return future.isReady();
}

Kernel KernelFuture::get() const {
  FutureState& future = Access::state(*this, "KernelFuture");
  future.complete();
  if (!isReady()) throw Cancelled();  // By a scope of this thread, and not by cancel().
  const Lock lock(future.mutex);
  future.failure.throwIfFailed();
  return KernelAccess::kernel(future.kernel);
}

bool KernelFuture::isReady() const {
  FutureState& future = Access::state(*this, "KernelFuture");
  const Lock lock(future.mutex);
  return !future.miss;
}

bool KernelFuture::waitFor(std::chrono::milliseconds most) const {
  constexpr std::chrono::milliseconds year =
      std::chrono::hours(24 * 365);  // A deadline must not overflow.
  FutureState& future = Access::state(*this, "KernelFuture");
  const auto deadline = std::chrono::steady_clock::now() + std::clamp(most, {}, year);
  // The end of the Engine or a fork may drop the task at any time.
  for (;;) {
    if (!FutureState::start(state_)) future.complete();
    const auto until =
        std::min(deadline, std::chrono::steady_clock::now() + std::chrono::milliseconds(100));
    Lock lock(future.mutex);
    if (future.finished.get().wait_until(lock, until, [&] { return !future.miss; })) return true;
    if (until == deadline) return false;
  }
}

void KernelFuture::cancel() const {
  FutureState& future = Access::state(*this, "KernelFuture");
  future.finish({}, Status(std::make_exception_ptr(
                        Error(ErrorCode::cancelled, "the request for this kernel was cancelled"))));
  future.isCancelled = true;
}

}  // namespace kiln
