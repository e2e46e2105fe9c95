#pragma once

/// @file
/// The CUDA backend's own types, and its way into a caller's context. It needs `<cuda.h>`, but
/// nothing here links the driver.

#include <cuda.h>

#include <cstdint>
#include <kiln/engine.hpp>

namespace kiln {

namespace detail {

KILN_API std::shared_ptr<ModuleState> wrapCudaModule(NativeHandle module);

struct CudaTraits : PointerTraits<CUmodule, CUfunction, CUdeviceptr> {
  static constexpr std::string_view backend = "cuda";
  static constexpr WrapModule wrapModule = wrapCudaModule;

  using PointerTraits::toDevPtr;
  static DevPtr toDevPtr(CUdeviceptr address) noexcept {
    return {reinterpret_cast<void*>(address)};  // NOLINT(performance-no-int-to-ptr)
  }
  static CUdeviceptr fromDevPtr(const DevPtr& memory) noexcept {
    return reinterpret_cast<std::uintptr_t>(memory.address());
  }
};

}  // namespace detail

namespace cuda {

/// The KernelInterface of CUDA. Handles that Kiln did not load must belong to the current context.
using Kernel = detail::KernelOf<detail::CudaTraits>;

/// A device that works in the caller's `context`, and never destroys it. Once the caller has, what
/// was made on the device throws when used and is safe to destroy.
[[nodiscard]] KILN_API Device adopt(const Engine& engine, CUcontext context);
/// A stream that queues on the caller's `stream`, which must outlive it. Null is the legacy stream.
[[nodiscard]] KILN_API Stream adopt(const Device& device, CUstream stream);
/// An event that follows the caller's `event`, which must outlive it.
[[nodiscard]] KILN_API Event adopt(const Device& device, CUevent event);

/// @{
/// The driver's handles, which stay Kiln's.
[[nodiscard]] inline CUcontext native(const Device& device) {
  detail::requireBackend(device, "cuda");
  return static_cast<CUcontext>(device.native());
}
[[nodiscard]] inline CUstream native(const Stream& stream) {
  detail::requireBackend(stream.device(), "cuda");
  return static_cast<CUstream>(stream.native());
}
[[nodiscard]] inline CUevent native(const Event& event) {
  return static_cast<CUevent>(event.native());
}
[[nodiscard]] inline CUgraphExec native(const Graph& graph) {
  return static_cast<CUgraphExec>(graph.native());
}
[[nodiscard]] inline CUmodule native(const Program& program) {
  return static_cast<CUmodule>(program.native());
}
[[nodiscard]] inline CUdeviceptr native(const DevPtr& memory) {
  return detail::CudaTraits::fromDevPtr(memory);
}
/// @}

}  // namespace cuda
}  // namespace kiln
