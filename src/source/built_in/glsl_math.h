/* C's maths functions for GLSL, each with the prefix kiln_. Include it with KILN_BITS defined as 32
   for float, and again as 64 for double.

   GLSL has no such functions for double. Those for float may be wrong after 11 bits, and are
   undefined for special values. These use little but arithmetic, and do not rely on fma being
   fused. `precise` keeps a driver from rearranging the sums that depend on their rounding. */
#undef KILN_REAL
#undef KILN_WORD
#undef KILN_EITHER
#undef KILN_TO_BITS
#undef KILN_FROM_BITS
#if KILN_BITS == 32
#define KILN_REAL float
#define KILN_WORD uint
#define KILN_EITHER(forFloat, forDouble) (forFloat)
#define KILN_TO_BITS floatBitsToUint
#define KILN_FROM_BITS uintBitsToFloat
#else
#define KILN_REAL double
#define KILN_WORD uint64_t
#define KILN_EITHER(forFloat, forDouble) (forDouble)
#define KILN_TO_BITS doubleBitsToUint64
#define KILN_FROM_BITS uint64BitsToDouble
#endif

#ifndef KILN_FRACTION
#define KILN_FRACTION KILN_EITHER(23, 52)
#define KILN_BIAS KILN_EITHER(127, 1023)
#define KILN_ONE_OVER(n) (KILN_REAL(1) / KILN_REAL(n))
#define KILN_SIGN (KILN_WORD(1) << (KILN_BITS - 1))
#define KILN_HUGE KILN_FROM_BITS(KILN_WORD(2 * KILN_BIAS + 1) << KILN_FRACTION)
#define KILN_INVALID KILN_FROM_BITS(KILN_WORD(4 * KILN_BIAS + 3) << (KILN_FRACTION - 1))
#define KILN_PI KILN_REAL(3.14159265358979323846lf)
#define KILN_LN2 KILN_REAL(0.69314718055994530942lf)
#define KILN_LOG2E KILN_REAL(1.44269504088896340736lf)
/* The first part is short, so that its product with an exponent is exact. */
#define KILN_LN2_HIGH KILN_EITHER(0.693145751953125, 0.69314718036912381649017333984375lf)
#define KILN_LN2_LOW KILN_EITHER(1.4286068203e-6, 1.908214929270587816e-10lf)

/* The bits of 2 / pi, after 64 zeros. */
const uint kiln_two_over_pi[40] = uint[](
    0u, 0u, 0xA2F9836Eu, 0x4E441529u, 0xFC2757D1u, 0xF534DDC0u, 0xDB629599u, 0x3C439041u,
    0xFE5163ABu, 0xDEBBC561u, 0xB7246E3Au, 0x424DD2E0u, 0x06492EEAu, 0x09D1921Cu, 0xFE1DEB1Cu,
    0xB129A73Eu, 0xE88235F5u, 0x2EBB4484u, 0xE99C7026u, 0xB45F7E41u, 0x3991D639u, 0x835339F4u,
    0x9C845F8Bu, 0xBDF9283Bu, 0x1FF897FFu, 0xDE05980Fu, 0xEF2F118Bu, 0x5A0A6D1Fu, 0x6D367ECFu,
    0x27CB09B7u, 0x4F463F66u, 0x9E5FEA2Du, 0x7527BAC7u, 0xEBE5F17Bu, 0x3D0739F7u, 0x8A5292EAu,
    0x6BFB5FB1u, 0x1F8D5D08u, 0x56033046u, 0xFC7B6BABu);
#endif

/* Signs, tests and rounding */

bool kiln_signbit(KILN_REAL x) { return KILN_TO_BITS(x) >= KILN_SIGN; }
bool kiln_isfinite(KILN_REAL x) { return (KILN_TO_BITS(x) & ~KILN_SIGN) < KILN_TO_BITS(KILN_HUGE); }
KILN_REAL kiln_fabs(KILN_REAL x) { return abs(x); }
KILN_REAL kiln_copysign(KILN_REAL x, KILN_REAL y) {
  return KILN_FROM_BITS((KILN_TO_BITS(x) & ~KILN_SIGN) | (KILN_TO_BITS(y) & KILN_SIGN));
}
KILN_REAL kiln_fmin(KILN_REAL a, KILN_REAL b) { return a < b || isnan(b) ? a : b; }
KILN_REAL kiln_fmax(KILN_REAL a, KILN_REAL b) { return a > b || isnan(b) ? a : b; }
KILN_REAL kiln_round(KILN_REAL x) {
  precise KILN_REAL low = floor(abs(x)), rest = abs(x) - low;
  return kiln_copysign(rest >= 0.5 ? low + 1 : low, x);
}
/* Some drivers' trunc and roundEven do nothing to a double. */
KILN_REAL kiln_trunc(KILN_REAL x) { return kiln_copysign(floor(abs(x)), x); }
KILN_REAL kiln_rint(KILN_REAL x) {
  precise KILN_REAL low = floor(abs(x)), rest = abs(x) - low;
  return kiln_copysign(rest > 0.5 || (rest == 0.5 && floor(low * 0.5) != low * 0.5) ? low + 1 : low,
                       x);
}

/* x times 2 to the n, which may be twice as far from 0 as an exponent. */
KILN_REAL kiln_scale(KILN_REAL x, int n) {
  precise KILN_REAL partly = x * KILN_FROM_BITS(KILN_WORD(n / 2 + KILN_BIAS) << KILN_FRACTION);
  precise KILN_REAL scaled =
      partly * KILN_FROM_BITS(KILN_WORD(n - n / 2 + KILN_BIAS) << KILN_FRACTION);
  return scaled;
}
/* The size of a finite x is the result times 2 to the `exponent`. */
KILN_WORD kiln_significand(KILN_REAL x, out int exponent) {
  int field = int((KILN_TO_BITS(x) & ~KILN_SIGN) >> KILN_FRACTION);
  KILN_WORD lead = KILN_WORD(1) << KILN_FRACTION;
  exponent = max(field, 1) - KILN_BIAS - KILN_FRACTION;
  return (KILN_TO_BITS(x) & (lead - 1u)) | (field != 0 ? lead : KILN_WORD(0));
}
/* a * b, and what rounding has taken from it. */
KILN_REAL kiln_product(KILN_REAL a, KILN_REAL b, out KILN_REAL rest) {
  precise KILN_REAL aBig = a * KILN_EITHER(4097.0, 134217729.0lf), aHigh = aBig - (aBig - a),
                    aLow = a - aHigh;
  precise KILN_REAL bBig = b * KILN_EITHER(4097.0, 134217729.0lf), bHigh = bBig - (bBig - b),
                    bLow = b - bHigh;
  precise KILN_REAL product = a * b,
                    lost = aHigh * bHigh - product + aHigh * bLow + aLow * bHigh + aLow * bLow;
  rest = lost;
  return product;
}

/* Long division of the significands, which is exact. */
KILN_REAL kiln_fmod(KILN_REAL a, KILN_REAL b) {
  if (!kiln_isfinite(a) || isnan(b) || b == 0) return KILN_INVALID;
  if (abs(a) < abs(b)) return a;
  int high, low;
  KILN_WORD divisor = kiln_significand(b, low), rest = kiln_significand(a, high) % divisor;
  for (; high > low; high -= KILN_EITHER(8, 11))
    rest = (rest << min(high - low, KILN_EITHER(8, 11))) % divisor;
  return kiln_copysign(kiln_scale(KILN_REAL(rest), low), a);
}

/* Roots */

KILN_REAL kiln_sqrt(KILN_REAL x) {
  return x < 0 ? KILN_INVALID : x == 0 || !kiln_isfinite(x) ? x : sqrt(x);
}
KILN_REAL kiln_rsqrt(KILN_REAL x) {
  return x == 0 ? kiln_copysign(KILN_HUGE, x) : 1 / kiln_sqrt(x);
}
KILN_REAL kiln_hypot(KILN_REAL a, KILN_REAL b) {
  if (isinf(a) || isinf(b)) return KILN_HUGE;
  int exponent;
  kiln_significand(max(abs(a), abs(b)), exponent);
  KILN_REAL x = kiln_scale(a, -exponent), y = kiln_scale(b, -exponent);
  return kiln_scale(kiln_sqrt(x * x + y * y), exponent);
}

/* Powers */

/* For r within log(2) / 2 of 0. */
KILN_REAL kiln_small_expm1(KILN_REAL r) {
  KILN_REAL sum = 0;
  for (int n = KILN_EITHER(8, 14); n >= 2; --n) sum = (1 + sum) * r * KILN_ONE_OVER(n);
  precise KILN_REAL result = r + r * sum;
  return result;
}
/* e to the x + low is (1 + the result) times 2 to the `n`. */
KILN_REAL kiln_split_exp(KILN_REAL x, KILN_REAL low, out int n) {
  KILN_REAL limited = clamp(x, -KILN_EITHER(110.0, 750.0), KILN_EITHER(110.0, 750.0));
  KILN_REAL whole = floor(limited * KILN_LOG2E + 0.5);
  precise KILN_REAL r =
      (limited - whole * KILN_LN2_HIGH) + ((limited == x ? low : 0) - whole * KILN_LN2_LOW);
  n = int(whole);
  return isnan(x) ? x : kiln_small_expm1(r);
}
KILN_REAL kiln_exp_of_sum(KILN_REAL x, KILN_REAL low) {
  int n;
  KILN_REAL near = kiln_split_exp(x, low, n);
  return kiln_scale(1 + near, n);
}
KILN_REAL kiln_exp(KILN_REAL x) { return kiln_exp_of_sum(x, KILN_REAL(0)); }
KILN_REAL kiln_exp2(KILN_REAL x) {
  KILN_REAL limited = clamp(x, -KILN_EITHER(160.0, 1100.0), KILN_EITHER(160.0, 1100.0)),
            whole = floor(limited + 0.5);
  precise KILN_REAL r = limited - whole;
  return isnan(x) ? x : kiln_scale(1 + kiln_small_expm1(r * KILN_LN2), int(whole));
}
KILN_REAL kiln_expm1(KILN_REAL x) {
  int n;
  KILN_REAL near = kiln_split_exp(x, KILN_REAL(0), n), power = kiln_scale(KILN_REAL(1), n);
  precise KILN_REAL result = n > 60 ? kiln_scale(1 + near, n) : power * near + (power - 1);
  return x == 0 ? x : result;
}

/* Logarithms */

/* A positive x is (1 + the result) times 2 to the `n`, and the result is within 0.42 of 0. */
KILN_REAL kiln_split_log(KILN_REAL x, out KILN_REAL n) {
  int exponent, shift;
  KILN_REAL whole = KILN_REAL(kiln_significand(x, exponent));
  kiln_significand(whole * KILN_REAL(1.4142135623730951lf), shift);
  n = KILN_REAL(exponent + shift + KILN_FRACTION);
  precise KILN_REAL f = kiln_scale(whole, -shift - KILN_FRACTION) - 1;
  return f;
}
/* The series of 2 atanh(s) / s without its first term, which is 2. */
KILN_REAL kiln_log_series(KILN_REAL s) {
  KILN_REAL sum = 0;
  for (int n = KILN_EITHER(11, 25); n >= 3; n -= 2) sum = (sum + 2 * KILN_ONE_OVER(n)) * s * s;
  return sum;
}
/* n * perPower + log(1 + f) * perLog, or the logarithm of a special value. */
KILN_REAL kiln_any_log(KILN_REAL x, KILN_REAL perPower, KILN_REAL perLog) {
  if (x == 0) return -KILN_HUGE;
  if (x < 0 || !kiln_isfinite(x)) return x < 0 ? KILN_INVALID : x;
  KILN_REAL n, f = kiln_split_log(x, n), s = f / (2 + f);
  precise KILN_REAL result = n * perPower + (f - s * (f - kiln_log_series(s))) * perLog;
  return result;
}
KILN_REAL kiln_log(KILN_REAL x) { return kiln_any_log(x, KILN_LN2, KILN_REAL(1)); }
KILN_REAL kiln_log2(KILN_REAL x) { return kiln_any_log(x, KILN_REAL(1), KILN_LOG2E); }
KILN_REAL kiln_log10(KILN_REAL x) {
  return kiln_any_log(x, KILN_REAL(0.30102999566398119521lf), KILN_REAL(0.43429448190325182765lf));
}
KILN_REAL kiln_log1p(KILN_REAL x) {
  precise KILN_REAL sum = 1 + x, lost = x - (sum - 1);
  return sum == 1 ? x : sum > 0 && sum < 1e20 ? kiln_log(sum) + lost / sum : kiln_log(sum);
}

/* The logarithm is taken to twice the precision, since its error is multiplied by y. */
KILN_REAL kiln_pow(KILN_REAL x, KILN_REAL y) {
  if (y == 0 || x == 1 || (x == -1 && isinf(y))) return 1;
  if (isnan(x) || isnan(y) || (x < 0 && !isinf(x) && floor(y) != y)) return KILN_INVALID;
  KILN_REAL size = (abs(x) > 1) == (y > 0) ? KILN_HUGE : 0;
  if (x != 0 && !isinf(x) && !isinf(y)) {
    KILN_REAL n, f = kiln_split_log(abs(x), n), rest;
    precise KILN_REAL divisor = 2 + f, s = f / divisor, back = kiln_product(s, divisor, rest);
    precise KILN_REAL sLow = (f - back - rest - s * (f - (divisor - 2))) / divisor;
    precise KILN_REAL whole = n * KILN_LN2_HIGH, first = whole + 2 * s;
    precise KILN_REAL small = (whole - first) + 2 * s + n * KILN_LN2_LOW + (2 + 2 * s * s) * sLow +
                              s * kiln_log_series(s);
    precise KILN_REAL high = first + small, low = (first - high) + small;
    KILN_REAL limited = clamp(y, -1e30, 1e30), product = kiln_product(limited, high, rest);
    size = kiln_exp_of_sum(product, rest + limited * low);
  }
  return floor(y) == y && floor(y * 0.5) != y * 0.5 ? kiln_copysign(size, x) : size;
}
KILN_REAL kiln_cbrt(KILN_REAL x) {
  KILN_REAL root = kiln_exp2(kiln_log2(abs(x)) * KILN_ONE_OVER(3));
  precise KILN_REAL better = root - (root - abs(x) / (root * root)) * KILN_ONE_OVER(3);
  return x == 0 || !kiln_isfinite(x) ? x : kiln_copysign(better, x);
}

/* Angles */

/* The size of x is the result plus `quarters` right angles. It multiplies by those bits of 2 / pi
   that matter modulo 4, in integers, so that it is right for any size. */
KILN_REAL kiln_reduce_angle(KILN_REAL x, out uint quarters) {
  quarters = 0u;
  if (abs(x) <= KILN_PI / 4) return abs(x);
  if (!kiln_isfinite(x)) return KILN_INVALID;
  const int count = KILN_EITHER(3, 6);
  int exponent;
  KILN_WORD significand = kiln_significand(x, exponent);
  int word = (exponent + 62) / 32, shift = (exponent + 62) % 32;
  uint turn[count]; /* The product, with its highest word first. */
  for (int i = 0; i < count; ++i) turn[i] = 0u;
  for (int part = 0; part < KILN_BITS / 32; ++part) {
    uint carry = 0u;
    for (int i = count - 1; i >= part; --i) {
      uint bits =
          kiln_two_over_pi[word + i] << shift | kiln_two_over_pi[word + i + 1] >> 1 >> (31 - shift);
      uint high, low, first, second;
      umulExtended(bits, uint(significand >> (32 * part)), high, low);
      turn[i - part] = uaddCarry(uaddCarry(turn[i - part], low, first), carry, second);
      carry = high + first + second;
    }
  }
  quarters = (turn[0] + 0x20000000u) >> 30;
  uint flip = (turn[0] & 0x20000000u) != 0u ? ~0u : 0u;
  precise KILN_REAL rest = 0;
  for (int i = count - 1; i > 0; --i)
    rest = (rest + KILN_REAL(turn[i] ^ flip)) * KILN_ONE_OVER(4294967296.0);
  rest =
      (rest + KILN_REAL((turn[0] ^ flip) & 0x1FFFFFFFu)) * (KILN_PI * KILN_ONE_OVER(2147483648.0));
  return flip != 0u ? -rest : rest;
}
/* The sine of r plus `quarters` right angles. */
KILN_REAL kiln_turned_sin(KILN_REAL r, uint quarters) {
  bool isCosine = (quarters & 1u) != 0u;
  KILN_REAL sum = 0;
  for (int n = KILN_EITHER(10, 18); n >= 2; n -= 2)
    sum = (1 - sum) * r * r * (isCosine ? KILN_ONE_OVER(n * (n - 1)) : KILN_ONE_OVER(n * (n + 1)));
  precise KILN_REAL first = isCosine ? 1 : r, result = first - first * sum;
  return (quarters & 2u) != 0u ? -result : result;
}
KILN_REAL kiln_sin(KILN_REAL x) {
  uint quarters;
  KILN_REAL r = kiln_reduce_angle(x, quarters);
  return x == 0 ? x : kiln_turned_sin(r, quarters + (x < 0 ? 2u : 0u));
}
KILN_REAL kiln_cos(KILN_REAL x) {
  uint quarters;
  KILN_REAL r = kiln_reduce_angle(x, quarters);
  return kiln_turned_sin(r, quarters + 1u);
}
KILN_REAL kiln_tan(KILN_REAL x) {
  uint quarters;
  KILN_REAL r = kiln_reduce_angle(x, quarters);
  return x == 0
             ? x
             : kiln_turned_sin(r, quarters + (x < 0 ? 2u : 0u)) / kiln_turned_sin(r, quarters + 1u);
}

KILN_REAL kiln_atan2(KILN_REAL y, KILN_REAL x) {
  if (isnan(x) || isnan(y)) return KILN_INVALID;
  KILN_REAL small = min(abs(x), abs(y)), large = max(abs(x), abs(y));
  /* A device need not divide by the largest numbers. */
  precise KILN_REAL scale = large > 1e30 ? 0.125 : 1.0, t = small == 0 ? 0
                                                            : small == large
                                                                ? 1
                                                                : (small * scale) / (large * scale);
  bool isSteep = t > 0.4142;
  if (isSteep) t = (t - 1) / (t + 1);
  KILN_REAL sum = 0;
  for (int n = KILN_EITHER(19, 43); n >= 3; n -= 2) sum = (KILN_ONE_OVER(n) - sum) * t * t;
  precise KILN_REAL angle = (t - t * sum) + (isSteep ? KILN_PI / 4 : 0);
  if (abs(y) > abs(x)) angle = KILN_PI / 2 - angle;
  return kiln_copysign(kiln_signbit(x) ? KILN_PI - angle : angle, y);
}
KILN_REAL kiln_atan(KILN_REAL x) { return kiln_atan2(x, KILN_REAL(1)); }
KILN_REAL kiln_other_side(KILN_REAL x) {
  precise KILN_REAL square = (1 - x) * (1 + x);
  return kiln_sqrt(square);
}
KILN_REAL kiln_asin(KILN_REAL x) { return kiln_atan2(x, kiln_other_side(x)); }
KILN_REAL kiln_acos(KILN_REAL x) { return kiln_atan2(kiln_other_side(x), x); }

/* Hyperbolic functions */

/* It does not overflow before its result does. */
KILN_REAL kiln_half_exp(KILN_REAL x) {
  int n;
  KILN_REAL near = kiln_split_exp(x, KILN_REAL(0), n);
  return kiln_scale(1 + near, n - 1);
}
KILN_REAL kiln_sinh(KILN_REAL x) {
  KILN_REAL e = kiln_expm1(abs(x));
  return kiln_copysign(abs(x) < 20 ? 0.5 * (e + e / (e + 1)) : kiln_half_exp(abs(x)), x);
}
KILN_REAL kiln_cosh(KILN_REAL x) {
  KILN_REAL e = kiln_half_exp(abs(x));
  return abs(x) < 20 ? e + 0.25 / e : e;
}
KILN_REAL kiln_tanh(KILN_REAL x) {
  KILN_REAL e = kiln_expm1(-2 * abs(x));
  return kiln_copysign(-e / (2 + e), x);
}
KILN_REAL kiln_asinh(KILN_REAL x) {
  KILN_REAL size = abs(x);
  return kiln_copysign(size < 1e9 ? kiln_log1p(size + size * size / (1 + sqrt(1 + size * size)))
                                  : kiln_log(size) + KILN_LN2,
                       x);
}
KILN_REAL kiln_acosh(KILN_REAL x) {
  precise KILN_REAL t = x - 1;
  return x < 1     ? KILN_INVALID
         : x < 1e9 ? kiln_log1p(t + kiln_sqrt(t * (t + 2)))
                   : kiln_log(x) + KILN_LN2;
}
KILN_REAL kiln_atanh(KILN_REAL x) {
  return abs(x) > 1 ? KILN_INVALID
                    : kiln_copysign(
                          abs(x) == 1 ? KILN_HUGE : 0.5 * kiln_log1p(2 * abs(x) / (1 - abs(x))), x);
}

/* The error function */

/* Its series, for x within 0.5 of 0. */
KILN_REAL kiln_small_erf(KILN_REAL x) {
  KILN_REAL sum = 0;
  for (int n = KILN_EITHER(6, 12); n >= 1; --n)
    sum = (KILN_ONE_OVER(2 * n + 1) - sum) * x * x * KILN_ONE_OVER(n);
  precise KILN_REAL result = KILN_REAL(1.12837916709551257390lf) * (x - x * sum);
  return result;
}
/* From 0.5 on: the trapezoid rule for its integral, with the correction of Matta and Reichel. */
KILN_REAL kiln_large_erfc(KILN_REAL size) {
  const KILN_REAL stride = KILN_EITHER(0.75, 0.5),
                  decay = KILN_EITHER(0.56978282473, 0.77880078307140486825lf);
  KILN_REAL x = min(size, 30), rest, square = kiln_product(x, x, rest), sum = 0, weight = 1,
            ratio = decay;
  for (int n = 1; n <= KILN_EITHER(5, 12); ++n, ratio *= decay * decay) {
    weight *= ratio;
    sum += weight / (n * n * stride * stride + square);
  }
  precise KILN_REAL result =
      2 * stride / KILN_PI * x * (sum + 0.5 / square) * kiln_exp_of_sum(-square, -rest);
  return isnan(size)            ? size
         : x < KILN_PI / stride ? result - 2 / kiln_expm1(2 * KILN_PI / stride * x)
                                : result;
}
#if KILN_BITS == 32
/* From 0.5 on, 1 minus the result need only be near. So a fit to its logarithm and GLSL's own exp2
 * will do. */
float kiln_large_erf(float size) {
  float x = min(size, 4.0),
        sum = (((0.000321804051 * x - 0.00474982057) * x + 0.0334027186) * x - 0.152516767) * x;
  return isnan(size) ? size : 1 - exp2(((sum - 0.91654247) * x - 1.62838233) * x + 5.01639915e-5);
}
#else
double kiln_large_erf(double size) { return 1 - kiln_large_erfc(size); }
#endif
KILN_REAL kiln_erf(KILN_REAL x) {
  return abs(x) < 0.5 ? kiln_small_erf(x) : kiln_copysign(kiln_large_erf(abs(x)), x);
}
KILN_REAL kiln_erfc(KILN_REAL x) {
  KILN_REAL tail = kiln_large_erfc(abs(x));
  return abs(x) < 0.5 ? 1 - kiln_small_erf(x) : x < 0 ? 2 - tail : tail;
}
