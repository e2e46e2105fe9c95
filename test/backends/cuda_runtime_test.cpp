// Kiln's streams and arrays in the CUDA runtime's and cuBLAS's hands.

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <kiln/cuda.hpp>

#include "kernels/operations.hpp"
#include "support/scratch.hpp"

void launchAddOne(cudaStream_t stream, float* y, int n);

namespace {

void expectInterleavedWorkIsRight(const kiln::Engine& engine) {
  constexpr int n = 200;
  const auto whole = test::randomValues<int>(n);
  std::vector<float> values(whole.begin(), whole.end());
  kiln::Stream stream = engine.device("cuda:0").createStream();
  auto x = stream.allocate<float>(n);
  auto y = stream.allocate<float>(n);
  stream.copy(values, x).fill(y, 0);

  cublasHandle_t blas = nullptr;
  const float three = 3;
  ASSERT_EQ(cublasCreate(&blas), CUBLAS_STATUS_SUCCESS);
  ASSERT_EQ(cublasSetStream(blas, kiln::cuda::native(stream)), CUBLAS_STATUS_SUCCESS);
  operations::Operations<float>(stream).saxpy(y, x, 2);
  launchAddOne(kiln::cuda::native(stream), y.data(), n);
  ASSERT_EQ(cublasSscal(blas, n, &three, y.data(), 1), CUBLAS_STATUS_SUCCESS);
  stream.copy(y, values).sync();
  for (int i = 0; i < n; ++i) ASSERT_EQ(values[i], 3 * (2 * whole[i] + 1));
  EXPECT_EQ(cublasDestroy(blas), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(cudaFree(y.release()), cudaSuccess);
}

TEST(CudaRuntime, SharesStreamsAndArraysBeforeAndAfterAReset) {
  const test::Scratch scratch;
  kiln::Config config;
  config.cacheDir = scratch.path();
  const kiln::Engine engine(config);
  expectInterleavedWorkIsRight(engine);
  ASSERT_EQ(cudaDeviceReset(), cudaSuccess);  // Of this process's context alone.
  expectInterleavedWorkIsRight(engine);
  EXPECT_EQ(engine.stats().compiles, 1);
}

}  // namespace
