#include "kernel_object.hpp"

#include "kernel/deferred_kernel.hpp"
#include "kernel/get_kernel.hpp"
#include "kernel/kernel_access.hpp"
#include "kernel/kernel_future.hpp"
#include "waits.hpp"

namespace kiln::python {
namespace {

Kernel getKernelOf(const Device& device, const KernelRequest& request) {
  return device.getKernel(request.name, request.sources, request.templateArgs, request.options);
}

Kernel loadedKernelOf(const Kernel& kernel) {
  return detail::KernelAccess::kernel(kernel.enqueuer().loaded());
}

}  // namespace

KernelObject::KernelObject(std::shared_ptr<DeviceInUse> device, KernelRequest request, bool wait,
                           Leniency leniency)
    : device_(std::move(device)),
      leniency_(leniency),
      request_(std::make_shared<const KernelRequest>(std::move(request))) {
  const Device& on = device_->device;
  if (!wait) {
    prefetch_ = withoutLock([&] { return on.prefetch(std::span(request_.get(), 1))[0]; });
    return;
  }
  // A hit takes less time than starting a thread for the wait.
  const auto hit = withoutLock([&] { return detail::getKernelIfAtHand(on, *request_); });
  take(hit ? *hit : interruptibly([on, wanted = request_] { return getKernelOf(on, *wanted); }));
}

KernelObject::KernelObject(std::shared_ptr<DeviceInUse> device, Kernel kernel, Leniency leniency,
                           std::shared_ptr<StreamInUse> stream)
    : device_(std::move(device)), leniency_(leniency), stream_(std::move(stream)) {
  take(std::move(kernel));
}

void KernelObject::take(Kernel kernel) {
  const bool isDeferred = detail::KernelAccess::deferred(kernel.enqueuer()) != nullptr;
  if (std::optional<Kernel>& place = isDeferred ? deferred_ : built_; !place)
    place = std::move(kernel);
}

bool KernelObject::isReady() const {
  if (built_) return true;
  if (deferred_) return detail::KernelAccess::deferred(deferred_->enqueuer())->isReady();
  return prefetch_ && prefetch_->isReady();
}

const Kernel& KernelObject::awaitBuild() {
  const std::optional<KernelFuture> prefetch = prefetch_;
  if (deferred_) {
    take(interruptibly([kernel = *deferred_] { return loadedKernelOf(kernel); }));
  } else if (prefetch) {
    try {
      take(withoutLock([&] { return detail::completeIfAtHand(*prefetch); })
               ? prefetch->get()
               : interruptibly([prefetch] { return prefetch->get(); }));
    } catch (const nb::python_error&) {
      prefetch_.reset();
      prefetch->cancel();
      throw;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::cancelled) throw;  // Else another thread was interrupted.
    }
  }
  if (!built_) {
    take(interruptibly([device = device_->device, request = request_] {
      return loadedKernelOf(getKernelOf(device, *request));
    }));
  }
  return *built_;
}

}  // namespace kiln::python
