// Convolves an image of T with a square filter of the given RADIUS. The edge pixels repeat.
// A thread does ROWS pixels of one column, which share most of what they read.
#include <kiln/portable.h>

#define SIDE (2 * RADIUS + 1)

// OpenCL and Vulkan have no variables that the host can write, so there the filter is an argument.
#if defined(KILN_OPENCL) || defined(KILN_VULKAN)
#define FILTER_PARAMETER , KILN_CONSTANT T* filter
#else
#define FILTER_PARAMETER
KILN_CONSTANT T filter[SIDE * SIDE];
#endif

KILN_FUNCTION int inside(int i, int size) { return i < 0 ? 0 : i >= size ? size - 1 : i; }

KILN_KERNEL void convolve(KILN_GLOBAL T* out, KILN_GLOBAL const T* in, int width,
                          int height FILTER_PARAMETER) {
  const int x = kiln_global_id(0);
  const int top = kiln_global_id(1) * ROWS;
  if (x >= width || top >= height) return;
  T sums[ROWS];
  for (int row = 0; row < ROWS; ++row) sums[row] = 0;
#pragma unroll
  for (int j = 1 - ROWS; j < SIDE; ++j) {
#pragma unroll
    for (int i = 0; i < SIDE; ++i) {
      const T pixel = in[inside(top + RADIUS - j, height) * width + inside(x + RADIUS - i, width)];
#pragma unroll
      for (int row = 0; row < ROWS; ++row) {
        if (j + row >= 0 && j + row < SIDE) sums[row] += filter[(j + row) * SIDE + i] * pixel;
      }
    }
  }
  for (int row = 0; row < ROWS && top + row < height; ++row) out[(top + row) * width + x] = sums[row];
}
