// Sums n elements of type T into one partial sum for each block. BLOCK is a power of two.
#include <kiln/portable.h>

KILN_KERNEL void reduce(KILN_GLOBAL T* partial, KILN_GLOBAL const T* x, int n) {
  const int block = kiln_group_id(0);
  T sum = 0;
#ifdef KILN_HOST
  // The host has no barriers, so a block is one thread, which takes one run of elements.
  const kiln_int64 length = (n + (kiln_int64)kiln_num_groups(0) - 1) / kiln_num_groups(0);
  for (kiln_int64 i = block * length; i < (block + 1) * length && i < n; ++i) sum += x[i];
  partial[block] = sum;
#else
  KILN_SHARED T sums[BLOCK];
  const int thread = kiln_local_id(0);
  for (unsigned i = kiln_global_id(0); i < n; i += kiln_global_size(0)) sum += x[i];
  sums[thread] = sum;
  for (int apart = BLOCK / 2; apart > 0; apart /= 2) {
    kiln_barrier();
    if (thread < apart) sums[thread] += sums[thread + apart];
  }
  if (thread == 0) partial[block] = sums[0];
#endif
}
