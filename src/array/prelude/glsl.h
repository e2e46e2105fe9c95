/* What generated kernels need from GLSL. */
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x_id = 0) in;

#define i8 int8_t
#define u8 uint8_t
#define i16 int16_t
#define u16 uint16_t
#define i32 int
#define u32 uint
#define i64 int64_t
#define u64 uint64_t
#define f32 float
#define f64 double

#define FUNCTION
#define CAST(T, x) T(x)
#define STRUCT(name, members) struct name { members };
#define POINTER(name, T, bytes) layout(buffer_reference, scalar, buffer_reference_align = bytes) buffer name { T v; };
#define WIDE(W, T, count, bytes) struct W { T v[count]; }; POINTER(to_##W, W, bytes)
/* glslang 12 crashes on a pointer plus an int64_t. */
#define AT(p, i) (p + uint64_t(i)).v
#define LOAD_WIDE(W, p, i) to_##W(p + uint64_t(i)).v
#define STORE_WIDE(W, p, i, x) to_##W(p + uint64_t(i)).v = x
#define LOCAL_ID int(gl_LocalInvocationID.x)
#define LOCAL_SIZE int(gl_WorkGroupSize.x)
#define BLOCK_ID(T) (T(gl_WorkGroupID.y) * T(gl_NumWorkGroups.x) + T(gl_WorkGroupID.x))
#define BARRIER barrier()
#define UNROLL [[unroll]]
#define UNROLL_SOME
#define IS_NAN(x) isnan(x)
#define IS_INF(x) isinf(x)
#define FLOAT_TO_BITS(x) floatBitsToUint(x)
#define BITS_TO_FLOAT(x) uintBitsToFloat(x)
#define MATH_f32(name) c_##name
#define MATH_f64(name) c_##name

/* C's functions, where GLSL has none or one that means something else. */
#define c_fabs abs
#define c_floor floor
#define c_ceil ceil
#define c_trunc trunc
#define c_sqrt sqrt
#define c_exp exp
#define c_log log
#define c_log2 log2
#define c_sin sin
#define c_cos cos
#define c_tan tan
#define c_asin asin
#define c_acos acos
#define c_atan atan
#define c_cosh cosh
float c_rint(float x) { return roundEven(x); }
/* Some drivers' roundEven does nothing to a double. */
double c_rint(double x) {
  double low = floor(abs(x)), rest = abs(x) - low;
  double whole = rest > 0.5 || (rest == 0.5 && floor(low / 2) != low / 2) ? low + 1 : low;
  return doubleBitsToInt64(x) < 0L ? -whole : whole;
}
float c_copysign(float x, float y) { return uintBitsToFloat(floatBitsToUint(abs(x)) | (floatBitsToUint(y) & 0x80000000u)); }
double c_copysign(double x, double y) { return doubleBitsToInt64(y) < 0L ? -abs(x) : abs(x); }
#define FOR_EACH_PRECISION(T)                                                           \
  T c_fmod(T a, T b) {                                                                  \
    if (isinf(b) && !isinf(a)) return a;                                                \
    T rest = fma(-trunc(abs(a) / abs(b)), abs(b), abs(a));                              \
    return c_copysign(rest < 0 ? rest + abs(b) : rest >= abs(b) ? rest - abs(b) : rest, a); \
  }                                                                                     \
  T c_hypot(T a, T b) {                                                                 \
    T large = abs(a) > abs(b) ? abs(a) : abs(b), small = abs(a) > abs(b) ? abs(b) : abs(a); \
    return large == 0 || isinf(large) ? large + small : large * sqrt(1 + (small / large) * (small / large)); \
  }
FOR_EACH_PRECISION(float)
FOR_EACH_PRECISION(double)
float c_log10(float x) { return log2(x) * 0.30102999566; }
float c_expm1(float x) {
  return abs(x) < 0.25 ? x * (1 + x / 2 * (1 + x / 3 * (1 + x / 4 * (1 + x / 5 * (1 + x / 6))))) : exp(x) - 1;
}
float c_log1p(float x) {
  float s = x / (2 + x), q = s * s;
  return abs(x) < 0.5 ? 2 * s * (1 + q * (1.0 / 3 + q * (0.2 + q * (1.0 / 7 + q * (1.0 / 9 + q / 11))))) : log(1 + x);
}
float c_sinh(float x) { return abs(x) < 1 ? 0.5 * (c_expm1(x) - c_expm1(-x)) : sinh(x); }
float c_tanh(float x) {
  float e = c_expm1(-2 * abs(x));
  return c_copysign(-e / (2 + e), x);
}
float c_atan2(float y, float x) {
  return x == 0 && y == 0 ? c_copysign(floatBitsToInt(x) < 0 ? 3.14159265 : 0.0, y) : c_copysign(atan(abs(y), x), y);
}
float c_pow(float a, float b) {
  if (b == 0 || a == 1) return 1;
  float size = a == 0 && !isnan(b) ? (b > 0 ? 0.0 : uintBitsToFloat(0x7F800000u)) : pow(abs(a), b);
  if (trunc(b) != b) return a < 0 ? uintBitsToFloat(0x7FC00000u) : size;
  return trunc(b / 2) != b / 2 ? c_copysign(size, a) : size;
}
/* Its series near 0, and beyond that formula 7.1.26 of Abramowitz and Stegun. */
float c_erf(float x) {
  float q = x * x, t = 1 / (1 + 0.3275911 * abs(x));
  if (q < 0.25) return 1.12837917 * x * (1 + q * (-1.0 / 3 + q * (0.1 + q * (-1.0 / 42 + q * (1.0 / 216 - q / 1320)))));
  return c_copysign(1 - t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)))) * exp(-q), x);
}
