// Convolves an image of T with a square filter of the given RADIUS. The edge pixels repeat.
#include <kiln/portable.h>

#define SIDE (2 * RADIUS + 1)

// OpenCL has no variables that the host can write, so there the filter is an argument.
#ifdef KILN_OPENCL
#define FILTER_PARAMETER , KILN_CONSTANT T* filter
#else
#define FILTER_PARAMETER
KILN_CONSTANT T filter[SIDE * SIDE];
#endif

KILN_FUNCTION int inside(int i, int size) { return i < 0 ? 0 : i >= size ? size - 1 : i; }

KILN_KERNEL void convolve(KILN_GLOBAL T* out, KILN_GLOBAL const T* in, int width,
                          int height FILTER_PARAMETER) {
  const int x = kiln_global_id(0);
  const int y = kiln_global_id(1);
  if (x >= width || y >= height) return;
  T sum = 0;
  for (int j = 0; j < SIDE; ++j) {
    for (int i = 0; i < SIDE; ++i) {
      const int from = inside(y + RADIUS - j, height) * width + inside(x + RADIUS - i, width);
      sum += filter[j * SIDE + i] * in[from];
    }
  }
  out[y * width + x] = sum;
}
