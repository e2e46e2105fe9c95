// Kiln inside a library that owns its CUDA context, stream and memory.

#include <iostream>
#include <kiln/cuda.hpp>
#include <vector>

#include "kernels/saxpy.hpp"

namespace {

void check(CUresult result) {
  if (result != CUDA_SUCCESS) throw std::runtime_error("CUDA error " + std::to_string(result));
}

void addTwice(const kiln::Engine& engine, CUcontext context, CUstream ownStream, CUdeviceptr y,
              CUdeviceptr x, int n) {
  kiln::Device device = kiln::cuda::adopt(engine, context);
  kiln::Stream stream = kiln::cuda::adopt(device, ownStream);
  kiln::cuda::Kernel saxpy =
      device.getKernel("saxpy", {kernels::saxpy}, kiln::templateArgs(kiln::type<int>, 1));
  saxpy({stream, (n + 255) / 256, 256}, y, x, 2, n);
}

}  // namespace

int main() try {
  constexpr int n = 1000;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  CUdeviceptr data = 0;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
  check(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
  check(cuMemAlloc(&data, sizeof(int) * 2 * n));
  check(cuMemsetD32Async(data, 7, std::size_t{2} * n, stream));

  addTwice(kiln::Engine(), context, stream, data, data + n * sizeof(int), n);

  std::vector<int> result(n);
  check(cuMemcpyDtoH(result.data(), data, n * sizeof(int)));
  check(cuMemFree(data));
  check(cuStreamDestroy(stream));
  check(cuDevicePrimaryCtxRelease(0));
  std::cout << "y[0] = " << result[0] << '\n';
  return result == std::vector(n, 21) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
