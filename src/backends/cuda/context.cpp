#include "backends/cuda/context.hpp"

namespace kiln::detail::cuda {

CudaContext::CudaContext(CUdevice primaryOf) : device(primaryOf), retained_(true) {
  KILN_CU(driver, cuDevicePrimaryCtxRetain, &handle, device);
  if (const CUresult result = driver.cuCtxGetId(handle, &id); result != CUDA_SUCCESS) {
    driver.cuDevicePrimaryCtxRelease(device);
    driver.raise(result, "cuCtxGetId");
  }
}

CudaContext::CudaContext(CUcontext adopted) : handle(adopted) {
  if (handle == nullptr || driver.cuCtxGetId(handle, &id) != CUDA_SUCCESS) {
    fail(ErrorCode::invalidArgument, "the CUDA context is null or destroyed");
  }
  const Current current(*this);
  KILN_CU(driver, cuCtxGetDevice, &device);
}

CudaContext::~CudaContext() {
  if (retained_ && driver.canCleanUp()) driver.cuDevicePrimaryCtxRelease(device);
}

bool CudaContext::isAlive() const noexcept {
  unsigned long long now = 0;
  return !driver.isInherited() && driver.cuCtxGetId(handle, &now) == CUDA_SUCCESS && now == id;
}

void Current::push(const CudaContext& context) {
  if (!context.isAlive()) {
    fail(ErrorCode::deviceFailure,
         "the CUDA context has been destroyed or reset: get the device again");
  }
  KILN_CU(driver_, cuCtxPushCurrent, context.handle);
  pushed_ = true;
}

}  // namespace kiln::detail::cuda
