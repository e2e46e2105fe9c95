#pragma once

#include <kiln/prefetch.hpp>

#include "kernel/device_kernels.hpp"

namespace kiln::detail {

/// Starts DeviceKernels::resolve in the background.
KernelFuture resolveLater(const std::shared_ptr<DeviceState>& device, MissedRequest miss);

/// Does the work of `future` on this thread, if that takes no more than a look on this machine.
/// It says whether the future is then ready.
bool completeIfAtHand(const KernelFuture& future);

/// A future that is ready, with `kernel` or else with `failure`.
KernelFuture readyFuture(KernelHandle kernel, Status failure = {});

}  // namespace kiln::detail
