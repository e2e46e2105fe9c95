/* For the complex type $T, whose parts are $R. */
FUNCTION $T sqrt_$T($T z) {
  $R larger = MATH_$R(sqrt)(0.5f * MATH_$R(hypot)(z.x, z.y) + 0.5f * MATH_$R(fabs)(z.x));
  $R smaller = larger == 0.0f ? larger : 0.5f * MATH_$R(fabs)(z.y) / larger;
  return z.x >= 0.0f ? make_$T(larger, MATH_$R(copysign)(smaller, z.y)) : make_$T(smaller, MATH_$R(copysign)(larger, z.y));
}
FUNCTION $T exp_$T($T z) {
  $R radius = MATH_$R(exp)(z.x);
  return make_$T(radius * MATH_$R(cos)(z.y), z.y == 0.0f ? z.y : radius * MATH_$R(sin)(z.y));
}
FUNCTION $T log_$T($T z) { return make_$T(MATH_$R(log)(MATH_$R(hypot)(z.x, z.y)), MATH_$R(atan2)(z.y, z.x)); }
FUNCTION $T pow_$T($T a, $T b) {
  $R zero = CAST($R, 0);
  if (b.x == zero && b.y == zero) return make_$T(CAST($R, 1), zero);
  if (a.x == zero && a.y == zero && b.x > zero) return make_$T(zero, zero);
  /* Small whole powers stay exact. */
  if (b.y == zero && MATH_$R(fabs)(b.x) < 100.0f && MATH_$R(trunc)(b.x) == b.x) {
    $T one = make_$T(CAST($R, 1), zero), power = one;
    for (int rest = CAST(int, MATH_$R(fabs)(b.x)); rest != 0; rest /= 2) {
      if (rest % 2 == 1) power = multiply_$T(power, a);
      a = multiply_$T(a, a);
    }
    return b.x < zero ? divide_$T(one, power) : power;
  }
  return exp_$T(multiply_$T(b, log_$T(a)));
}
FUNCTION $T sin_$T($T z) { return make_$T(MATH_$R(sin)(z.x) * MATH_$R(cosh)(z.y), MATH_$R(cos)(z.x) * MATH_$R(sinh)(z.y)); }
FUNCTION $T cos_$T($T z) { return make_$T(MATH_$R(cos)(z.x) * MATH_$R(cosh)(z.y), -MATH_$R(sin)(z.x) * MATH_$R(sinh)(z.y)); }
