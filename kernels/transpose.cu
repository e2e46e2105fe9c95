// Transposes a row-major matrix of T. A block of TILE x TILE threads does one tile.
#include <kiln/portable.h>

KILN_KERNEL void transpose(KILN_GLOBAL T* out, KILN_GLOBAL const T* in, int width, int height) {
  const int x = kiln_global_id(0);
  const int y = kiln_global_id(1);
#ifdef KILN_HOST
  // The tile stays in the CPU's cache by itself.
  if (x < width && y < height) out[x * height + y] = in[y * width + x];
#else
  KILN_SHARED T tile[TILE][TILE + 1];  // The extra column spreads a column over the banks.
  const int column = kiln_local_id(0);
  const int row = kiln_local_id(1);
  if (x < width && y < height) tile[row][column] = in[y * width + x];
  kiln_barrier();
  const int outX = y - row + column;
  const int outY = x - column + row;
  if (outX < height && outY < width) out[outY * height + outX] = tile[column][row];
#endif
}
