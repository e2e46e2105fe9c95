// One step of a flood fill over the pixels of type T from low to high. Each thread spreads the
// filled pixels along one row or column, both ways. The host repeats it until `changed` stays 0.
#include <kiln/portable.h>

// OpenCL and Vulkan have no variables that the host can read, so there the flag is an argument.
#if defined(KILN_OPENCL) || defined(KILN_VULKAN)
#define FLAG_PARAMETER , KILN_GLOBAL int* changed
#else
#define FLAG_PARAMETER
#ifdef KILN_CUDA
__device__
#endif
int changed[1];
#endif

KILN_KERNEL void spread(KILN_GLOBAL unsigned char* filled, KILN_GLOBAL const T* image, T low, T high,
                        int lines, int lineStride, int length, int stride FLAG_PARAMETER) {
  if (kiln_global_id(0) >= lines) return;
  const int start = kiln_global_id(0) * lineStride;
  bool grew = false;
  bool flowing = false;
  for (int step = 0; step < 2 * length; ++step) {
    const int at = start + (step < length ? step : 2 * length - 1 - step) * stride;
    if (flowing && filled[at] == 0 && image[at] >= low && image[at] <= high) {
      filled[at] = kiln_cast(unsigned char, 1);
      grew = true;
    }
    flowing = filled[at] != 0;
  }
  if (grew) kiln_atomic_add(&changed[0], 1);
}
