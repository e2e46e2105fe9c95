#include <cuda_runtime.h>

__global__ void addOne(float* y) { y[threadIdx.x] += 1; }

void launchAddOne(cudaStream_t stream, float* y, int n) { addOne<<<1, n, 0, stream>>>(y); }
