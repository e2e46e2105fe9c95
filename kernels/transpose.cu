// Transposes a row-major matrix of T. A block of any shape does one tile of TILE x TILE.
#include <kiln/portable.h>

#define FOR_TILE(row, column)                                      \
  for (int row = kiln_local_id(1); row < TILE; row += kiln_local_size(1)) \
    for (int column = kiln_local_id(0); column < TILE; column += kiln_local_size(0))

KILN_KERNEL void transpose(KILN_GLOBAL T* out, KILN_GLOBAL const T* in, int width, int height) {
  const int left = kiln_group_id(0) * TILE;
  const int top = kiln_group_id(1) * TILE;
#ifdef KILN_HOST
  // The tile stays in the CPU's cache by itself.
  FOR_TILE(x, y) {
    if (left + x < width && top + y < height) out[(left + x) * height + top + y] = in[(top + y) * width + left + x];
  }
#else
  KILN_SHARED T tile[TILE][TILE + 1];  // The extra column spreads a column over the banks.
  FOR_TILE(y, x) {
    if (left + x < width && top + y < height) tile[y][x] = in[(top + y) * width + left + x];
  }
  kiln_barrier();
  FOR_TILE(x, y) {
    if (left + x < width && top + y < height) out[(left + x) * height + top + y] = tile[y][x];
  }
#endif
}
