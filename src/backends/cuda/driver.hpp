#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

#include "backends/common/driver_life.hpp"

// clang-format off
#define KILN_CUDA_FUNCTIONS(X)                                                                     \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString)                            \
  X(cuDeviceGet) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetAttribute)                    \
  X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease)                     \
  X(cuCtxGetCurrent) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxGetId) X(cuCtxGetDevice)        \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal)                \
  X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuOccupancyMaxPotentialBlockSize)                  \
  X(cuLaunchKernel) X(cuLaunchKernelEx)                                                            \
  X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemHostRegister)               \
  X(cuMemHostUnregister) X(cuPointerGetAttributes)                                                 \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync)                                   \
  X(cuMemsetD8Async) X(cuMemsetD16Async) X(cuMemsetD32Async)                                       \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent)                 \
  X(cuStreamAddCallback) X(cuStreamGetCtx) X(cuStreamIsCapturing) X(cuStreamBeginCapture)          \
  X(cuStreamEndCapture) X(cuThreadExchangeStreamCaptureMode)                                       \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize)        \
  X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuGraphDestroy) X(cuGraphExecDestroy)
// clang-format on

namespace kiln::detail::cuda {

/// The CUDA driver, opened at run time so that one build of Kiln runs with or without it.
struct Driver : DriverLife {
  /// Opens and initialises it once. Throws `unavailable`, saying why.
  static const Driver& get();

#define KILN_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  KILN_CUDA_FUNCTIONS(KILN_DECLARE)
#undef KILN_DECLARE
  CUresult (*elapsedTime)(float*, CUevent, CUevent) = nullptr;
  CUresult (*parameterInfo)(CUfunction, std::size_t, std::size_t*,
                            std::size_t*) = nullptr;  ///< May be null.
  std::string version;                                ///< Such as `13.0`.

  /// Throws an Error that says what `call` returned, unless it succeeded.
  void check(CUresult result, std::string_view call) const {
    if (result != CUDA_SUCCESS) raise(result, call);
  }
  [[noreturn]] void raise(CUresult result, std::string_view call) const;
  [[nodiscard]] std::string describe(CUresult result) const;
};

}  // namespace kiln::detail::cuda

/// Calls the driver's function `name` and checks the result.
#define KILN_CU(driver, name, ...) (driver).check((driver).name(__VA_ARGS__), #name)
