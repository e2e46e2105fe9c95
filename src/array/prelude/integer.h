/* For the integer type $T. $U is unsigned and at least 32 bits wide, so that overflow wraps. */
FUNCTION $T floor_divide_$T($T a, $T b) {
  $T zero = CAST($T, 0);
  if (b == zero) return zero;
  if (b < zero && b == CAST($T, -1)) return CAST($T, CAST($U, 0) - CAST($U, a));
  $T q = CAST($T, a / b);
  return CAST($T, q * b) != a && (a < zero) != (b < zero) ? CAST($T, q - CAST($T, 1)) : q;
}
FUNCTION $T remainder_$T($T a, $T b) {
  return b == CAST($T, 0) ? b : CAST($T, CAST($U, a) - CAST($U, floor_divide_$T(a, b)) * CAST($U, b));
}
FUNCTION $T pow_$T($T a, $T b) {
  $U one = CAST($U, 1), result = one, base = CAST($U, a);
  if (b < CAST($T, 0) && base != one && base != CAST($U, -1)) return CAST($T, 0);
  for ($U rest = CAST($U, b); rest != CAST($U, 0); rest >>= 1) {
    if ((rest & one) == one) result *= base;
    base *= base;
  }
  return CAST($T, result);
}
