/* Between float and the bits of a half. The library's own Half uses this text too. */
#ifdef KILN_CUDA
FUNCTION f32 half_to_float(u32 bits) {
  f32 x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(CAST(u16, bits)));
  return x;
}
FUNCTION u32 float_to_half(f32 x) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
#else
FUNCTION f32 half_to_float(u32 bits) {
  u32 rest = bits & 0x7FFFu;
  u32 normal = (rest << 13) + (rest >= 0x7C00u ? 0x70000000u : 0x38000000u);
  u32 magnitude = rest < 0x400u ? FLOAT_TO_BITS(CAST(f32, rest) * 5.9604644775390625e-8f) : normal;
  return BITS_TO_FLOAT(magnitude | ((bits & 0x8000u) << 16));
}
FUNCTION u32 float_to_half(f32 x) {
  u32 rest = FLOAT_TO_BITS(x) & 0x7FFFFFFFu;
  /* The last place of 0.5 is a half's smallest step, so this addition does the rounding. */
  u32 subnormal = FLOAT_TO_BITS(BITS_TO_FLOAT(rest) + 0.5f) - 0x3F000000u;
  u32 normal = (rest - 0x38000000u + 0xFFFu + ((rest >> 13) & 1u)) >> 13;
  u32 magnitude = rest > 0x7F800000u ? 0x7E00u : rest >= 0x477FF000u ? 0x7C00u : rest < 0x38800000u ? subnormal : normal;
  return magnitude | ((FLOAT_TO_BITS(x) >> 16) & 0x8000u);
}
#endif
