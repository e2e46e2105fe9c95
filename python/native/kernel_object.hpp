#pragma once

#include "known_arguments.hpp"

namespace kiln::python {

/// What a `kiln.Kernel` holds: a kernel that may not be built yet.
class KernelObject {
 public:
  /// Starts to build `request`. With `wait`, it does as Device::getKernel does.
  KernelObject(std::shared_ptr<DeviceInUse> device, KernelRequest request, bool wait,
               Leniency leniency);
  /// For a kernel that is there already. With a `stream`, its launches go there by default.
  KernelObject(std::shared_ptr<DeviceInUse> device, Kernel kernel, Leniency leniency,
               std::shared_ptr<StreamInUse> stream = nullptr);

  /// Waits for the kernel, which Ctrl-C can end. A later call then builds it again.
  const Kernel& built() { return built_ ? *built_ : awaitBuild(); }
  [[nodiscard]] bool isReady() const;
  [[nodiscard]] const DeviceInUse& device() const noexcept { return *device_; }

  /// Launches it on `stream`, or if that is None, on the stream that `arguments` suggest.
  void launch(const LaunchShape& shape, nb::handle stream, std::span<PyObject* const> arguments);

 private:
  class Launch;

  bool tryKnownLaunch(const LaunchShape& shape, nb::handle stream,
                      std::span<PyObject* const> arguments);
  const Kernel& awaitBuild();
  void take(Kernel kernel);

  const std::shared_ptr<DeviceInUse> device_;
  const Leniency leniency_;
  const std::shared_ptr<StreamInUse> stream_;
  std::shared_ptr<const KernelRequest> request_;
  std::optional<KernelFuture> prefetch_;
  // Each is set at most once, since a launch refers to it while it has released the lock.
  std::optional<Kernel> deferred_;
  std::optional<Kernel> built_;
  std::optional<KnownArguments> known_;
  std::uint64_t fullLaunches_ = 0;  // Those that have not used `known_`.
};

}  // namespace kiln::python
