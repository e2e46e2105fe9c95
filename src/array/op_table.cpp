#include "array/op_table.hpp"

namespace kiln::array::detail {
namespace {

// clang-format off
constexpr std::array<OpInfo, static_cast<int>(Op::erf) - static_cast<int>(Op::add) + 1> opTable{{
  {"+", Rule::same, {"$0 || $1", "CAST($T, CAST($U, $0) + CAST($U, $1))", "$0 + $1", "make_$T($0.x + $1.x, $0.y + $1.y)"}},
  {"-", Rule::same, {"", "CAST($T, CAST($U, $0) - CAST($U, $1))", "$0 - $1", "make_$T($0.x - $1.x, $0.y - $1.y)"}},
  {"*", Rule::same, {"$0 && $1", "CAST($T, CAST($U, $0) * CAST($U, $1))", "$0 * $1", "multiply_$T($0, $1)"}},
  {"/", Rule::quotient, {"", "", "$0 / $1", "divide_$T($0, $1)"}},
  {"floorDivide", Rule::numeric, {"", "floor_divide_$T($0, $1)", "floor_divide_$T($0, $1)", ""}},
  {"%", Rule::numeric, {"", "remainder_$T($0, $1)", "remainder_$T($0, $1)", ""}},
  {"pow", Rule::numeric, {"", "pow_$T($0, $1)", "@pow($0, $1)", "pow_$T($0, $1)"}},
  {"minimum", Rule::same, {"$0 && $1", "$0 < $1 ? $0 : $1", "$0 < $1 || IS_NAN($0) ? $0 : $1", ""}},
  {"maximum", Rule::same, {"$0 || $1", "$0 > $1 ? $0 : $1", "$0 > $1 || IS_NAN($0) ? $0 : $1", ""}},
  {"atan2", Rule::floating, {"", "", "@atan2($0, $1)", ""}},
  {"hypot", Rule::floating, {"", "", "@hypot($0, $1)", ""}},

  {"==", Rule::test, {"$0 == $1", "$0 == $1", "$0 == $1", "$0.x == $1.x && $0.y == $1.y"}},
  {"!=", Rule::test, {"$0 != $1", "$0 != $1", "!($0 == $1)", "!($0.x == $1.x && $0.y == $1.y)"}},
  {"ordering", Rule::test, {"!$0 && $1", "$0 < $1", "$0 < $1", ""}},
  {"ordering", Rule::test, {"!$0 || $1", "$0 <= $1", "$0 <= $1", ""}},
  {"&&", Rule::logical, {"$0 && $1"}},
  {"||", Rule::logical, {"$0 || $1"}},
  {"&", Rule::same, {"$0 && $1", "CAST($T, $0 & $1)"}},
  {"|", Rule::same, {"$0 || $1", "CAST($T, $0 | $1)"}},
  {"^", Rule::same, {"$0 != $1", "CAST($T, $0 ^ $1)"}},

  {"-", Rule::same, {"", "CAST($T, CAST($U, 0) - CAST($U, $0))", "-$0", "make_$T(-$0.x, -$0.y)"}},
  {"!", Rule::logical, {"!$0"}},
  {"~", Rule::same, {"!$0", "CAST($T, ~$0)"}},
  {"abs", Rule::part, {"$0", "$0 < CAST($T, 0) ? CAST($T, CAST($U, 0) - CAST($U, $0)) : $0", "@fabs($0)", "@hypot($0.x, $0.y)"}},
  {"real", Rule::part, {"$0", "$0", "$0", "$0.x"}},
  {"imag", Rule::part, {"false", "CAST($T, 0)", "CAST($T, 0)", "$0.y"}},
  {"conj", Rule::numeric, {"", "$0", "$0", "make_$T($0.x, -$0.y)"}},
  {"isNan", Rule::test, {"false", "false", "IS_NAN($0)", "IS_NAN($0.x) || IS_NAN($0.y)"}},
  {"isInf", Rule::test, {"false", "false", "IS_INF($0)", "IS_INF($0.x) || IS_INF($0.y)"}},
  {"floor", Rule::same, {"$0", "$0", "@floor($0)"}},
  {"ceil", Rule::same, {"$0", "$0", "@ceil($0)"}},
  {"trunc", Rule::same, {"$0", "$0", "@trunc($0)"}},
  {"round", Rule::same, {"$0", "$0", "@rint($0)"}},

  {"sqrt", Rule::floating, {"", "", "@sqrt($0)", "sqrt_$T($0)"}},
  {"exp", Rule::floating, {"", "", "@exp($0)", "exp_$T($0)"}},
  {"expm1", Rule::floating, {"", "", "@expm1($0)"}},
  {"log", Rule::floating, {"", "", "@log($0)", "log_$T($0)"}},
  {"log1p", Rule::floating, {"", "", "@log1p($0)"}},
  {"log2", Rule::floating, {"", "", "@log2($0)"}},
  {"log10", Rule::floating, {"", "", "@log10($0)"}},
  {"sin", Rule::floating, {"", "", "@sin($0)", "sin_$T($0)"}},
  {"cos", Rule::floating, {"", "", "@cos($0)", "cos_$T($0)"}},
  {"tan", Rule::floating, {"", "", "@tan($0)"}},
  {"asin", Rule::floating, {"", "", "@asin($0)"}},
  {"acos", Rule::floating, {"", "", "@acos($0)"}},
  {"atan", Rule::floating, {"", "", "@atan($0)"}},
  {"sinh", Rule::floating, {"", "", "@sinh($0)"}},
  {"cosh", Rule::floating, {"", "", "@cosh($0)"}},
  {"tanh", Rule::floating, {"", "", "@tanh($0)"}},
  {"erf", Rule::floating, {"", "", "@erf($0)"}},
}};
// clang-format on

}  // namespace

const OpInfo& infoOf(Op op) {
  return opTable.at(static_cast<std::size_t>(op) - static_cast<std::size_t>(Op::add));
}

}  // namespace kiln::array::detail
