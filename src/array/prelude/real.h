/* For the floating-point type $T. */
FUNCTION $T remainder_$T($T a, $T b) {
  $T rest = MATH_$T(fmod)(a, b);
  if (rest == 0.0f) return MATH_$T(copysign)(CAST($T, 0), b);
  return (rest < 0.0f) != (b < 0.0f) ? rest + b : rest;
}
/* From the remainder, which is exact where a / b may round up to a whole number. */
FUNCTION $T floor_divide_$T($T a, $T b) {
  if (b == 0.0f) return a / b;
  $T rest = MATH_$T(fmod)(a, b);
  $T whole = MATH_$T(rint)((a - rest) / b);
  if (rest != 0.0f && (rest < 0.0f) != (b < 0.0f)) whole -= 1.0f;
  return whole == 0.0f ? MATH_$T(copysign)(whole, a / b) : whole;
}
