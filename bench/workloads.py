"""The kernels. Each is `k(y, x, a)`, and they differ in the constant that stands for CONSTANT."""

SMALL = {
    "cuda": """extern "C" __global__ void k(float* y, const float* x, float a) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = a * sinf(x[i]) + expf(y[i]) + CONSTANT.0f;
}""",
    "opencl": """__kernel void k(__global float* y, __global const float* x, float a) {
  int i = get_global_id(0);
  y[i] = a * sin(x[i]) + exp(y[i]) + CONSTANT.0f;
}""",
    "vulkan": """#include <kiln/portable.h>
KILN_KERNEL void k(KILN_GLOBAL float* y, KILN_GLOBAL const float* x, float a) {
  int i = kiln_global_id(0);
  y[i] = a * sin(x[i]) + exp(y[i]) + CONSTANT.0f;
}""",
    "host": """#include <kiln/portable.h>
void k(float* y, const float* x, float a) {
  int i = kiln_global_id(0);
  y[i] = a * __builtin_sinf(x[i]) + __builtin_expf(y[i]) + CONSTANT.0f;
}""",
}

CUB = """#include <cub/block/block_reduce.cuh>
extern "C" __global__ void k(float* y, const float* x, float a) {
  __shared__ cub::BlockReduce<float, 32>::TempStorage storage;
  const float sum = cub::BlockReduce<float, 32>(storage).Sum(a * x[threadIdx.x]);
  if (threadIdx.x == 0) y[0] = sum + CONSTANT.0f;
}"""


def kernels(backend: str, count: int, template: str | None = None) -> list[str]:
    """A small kernel that is not timed, and then `count` that are."""
    small = SMALL[backend]
    timed = [(template or small).replace("CONSTANT", str(i + 1)) for i in range(count)]
    return [small.replace("CONSTANT", "999999"), *timed]
