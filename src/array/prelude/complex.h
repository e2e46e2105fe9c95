/* For the complex type $T, whose parts are $R. */
STRUCT($T, $R x; $R y;)
FUNCTION $T make_$T($R x, $R y) {
  $T z;
  z.x = x;
  z.y = y;
  return z;
}
FUNCTION $T multiply_$T($T a, $T b) { return make_$T(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
/* Scaled by the larger part of b, so that no square overflows. */
FUNCTION $T divide_$T($T a, $T b) {
  if (b.x == 0.0f && b.y == 0.0f) return make_$T(a.x / MATH_$R(fabs)(b.x), a.y / MATH_$R(fabs)(b.x));
  if (MATH_$R(fabs)(b.x) >= MATH_$R(fabs)(b.y)) {
    $R ratio = b.y / b.x, scale = b.x + b.y * ratio;
    return make_$T((a.x + a.y * ratio) / scale, (a.y - a.x * ratio) / scale);
  }
  $R ratio = b.x / b.y, scale = b.y + b.x * ratio;
  return make_$T((a.x * ratio + a.y) / scale, (a.y * ratio - a.x) / scale);
}
