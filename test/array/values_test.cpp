// What each operation gives, at the edges too.

#include <bit>
#include <cmath>

#include "array/reference.hpp"

namespace test::plain {
namespace {

using Arguments = std::vector<Value>;
constexpr long double notANumber = NAN;
constexpr long double infinity = INFINITY;

Tensor randomTensor(const Shape& shape, DType type, double low, double high) {
  const auto draw = [&] { return low + randomValues<double>(1, high - low)[0]; };
  return Tensor::make(shape, [&](const Shape&) { return convert({draw(), draw()}, type); });
}

Tensor listOf(const std::vector<Value>& values) { return {{std::ssize(values)}, values}; }

TEST(ArrayTypes, ArePromotedAsNumPyDoes) {
  // NumPy's one-letter codes, in the order of DType. Each row is numpy.promote_types with each
  // column.
  constexpr std::string_view codes = "?bBhHiIlLfdeFD";
  constexpr std::array table{"?bBhHiIlLfdeFD", "bbhhiilldfdeFD", "BhBhHiIlLfdeFD", "hhhhiilldfdfFD",
                             "HiHiHiIlLfdfFD", "iiiiiillddddDD", "IlIlIlIlLdddDD", "llllllllddddDD",
                             "LdLdLdLdLdddDD", "fffffddddfdfFD", "ddddddddddddDD", "eeeffddddfdeFD",
                             "FFFFFDDDDFDFFD", "DDDDDDDDDDDDDD"};
  for (const DType a : allTypes()) {
    std::string row;
    for (const DType b : allTypes()) row += codes[static_cast<int>(promote(a, b))];
    EXPECT_EQ(row, table.at(static_cast<int>(a)));
  }
}

TEST(ArrayTypes, HalfRoundsEveryFloatToTheNearest) {
  for (std::uint64_t pattern = 0; pattern < 1ULL << 32U;
       pattern += pattern % 3 == 0 ? 0x1000 * 37 : 0x1FFF) {
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(pattern));
    const auto rounded = static_cast<float>(ka::Half(value));
    ASSERT_TRUE(std::isnan(value) ? std::isnan(rounded)
                                  : rounded == convert(value, DType::float16).real())
        << value;
  }
}

KILN_ON_EVERY_DEVICE(Array, ArrayValues);

TEST_P(ArrayValues, NumbersTakeTheArraysTypeWithinTheirKind) {
  const auto of = [&](DType type) { return ka::full(stream, {2}, 1, type); };
  EXPECT_EQ((of(DType::float32) * 2.0).dtype(), DType::float32);
  EXPECT_EQ((of(DType::int8) + 1L).dtype(), DType::int8);
  EXPECT_EQ((of(DType::int8) + 1.0F).dtype(), DType::float64);
  EXPECT_EQ((of(DType::boolean) + 1).dtype(), DType::int64);
  EXPECT_EQ((of(DType::float16) * std::complex(0.0, 1.0)).dtype(), DType::complex64);
  EXPECT_EQ((of(DType::int8) / of(DType::int8)).dtype(), DType::float64);
  EXPECT_EQ(ka::sqrt(of(DType::int16)).dtype(), DType::float32);
  EXPECT_EQ(ka::abs(of(DType::complex64)).dtype(), DType::float32);
  EXPECT_EQ(ka::sum(of(DType::uint8)).dtype(), DType::uint64);
  EXPECT_FAILS(invalidArgument, ("300 is outside the range of uint8"), of(DType::uint8) + 300);
  EXPECT_THAT((of(DType::uint8) > -1 && of(DType::uint8) < 300).toHost<bool>(),
              ElementsAre(true, true));
}

#define KILN_FUNCTION_CASE(name)                                    \
  {                                                                 \
    ka::name(x), [](Value z) { return Value(std::name(z.real())); } \
  }
#define KILN_COMPLEX_CASE(name)                              \
  {                                                          \
    ka::name(x), [](Value z) { return Value(std::name(z)); } \
  }

TEST_P(ArrayValues, MathFunctionsAreAccurateInEveryFloatingType) {
  for (const auto& [type, tolerance] : {std::pair{DType::float16, 2e-3},
                                        {DType::float32, 2e-6},
                                        {DType::float64, 1e-14},
                                        {DType::complex64, 1e-5},
                                        {DType::complex128, 1e-13}}) {
    const Tensor input = randomTensor({301}, type, isComplex(type) ? -2 : 0.05, 0.95);
    const ka::Array x = upload(stream, input, type);
    if (on("vulkan") && tolerance < 1e-10) {
      EXPECT_FAILS(notSupported, ("Vulkan has no sin for", std::string(nameOf(type))),
                   ka::sin(x).evaluate());
      continue;
    }
    using Cases = std::vector<std::pair<ka::Array, Value (*)(Value)>>;
    Cases cases{KILN_COMPLEX_CASE(sqrt),
                KILN_COMPLEX_CASE(exp),
                KILN_COMPLEX_CASE(log),
                KILN_COMPLEX_CASE(sin),
                KILN_COMPLEX_CASE(cos),
                KILN_COMPLEX_CASE(abs),
                KILN_COMPLEX_CASE(imag),
                {3 / x, [](Value z) { return 3.0L / z; }},
                {ka::pow(x, x), [](Value z) { return std::pow(z, z); }}};
    if (!isComplex(type)) {
      const Cases real{
          KILN_FUNCTION_CASE(expm1),
          KILN_FUNCTION_CASE(log1p),
          KILN_FUNCTION_CASE(log2),
          KILN_FUNCTION_CASE(log10),
          KILN_FUNCTION_CASE(tan),
          KILN_FUNCTION_CASE(asin),
          KILN_FUNCTION_CASE(acos),
          KILN_FUNCTION_CASE(atan),
          KILN_FUNCTION_CASE(sinh),
          KILN_FUNCTION_CASE(cosh),
          KILN_FUNCTION_CASE(tanh),
          KILN_FUNCTION_CASE(erf),
          KILN_FUNCTION_CASE(ceil),
          KILN_FUNCTION_CASE(trunc),
          {ka::atan2(x, -2), [](Value z) { return Value(std::atan2(z.real(), -2.0L)); }},
          {ka::hypot(x, 2), [](Value z) { return Value(std::hypot(z.real(), 2.0L)); }}};
      cases.insert(cases.end(), real.begin(), real.end());
    }
    std::vector<ka::Array> all(cases.size());
    std::ranges::transform(cases, all.begin(), [](const auto& item) { return item.first; });
    ka::evaluate(all);
    for (std::size_t i = 0; i < cases.size(); ++i) {
      EXPECT_TRUE(matches(all[i],
                          map({input}, [&](const Arguments& z) { return cases[i].second(z[0]); }),
                          on("vulkan") ? std::max(tolerance, 5e-4) : tolerance))
          << "case " << i;
    }
  }
}

TEST_P(ArrayValues, IntegersWrapAndNeverTrap) {
  for (const DType type : {DType::int8, DType::int32, DType::int64}) {
    const long double lowest = -std::ldexp(1.0L, 8 * static_cast<int>(sizeOf(type)) - 1);
    const ka::Array a = upload(stream, listOf({lowest, 7, -7, 7, -1, 2}), type);
    const ka::Array b = upload(stream, listOf({-1, 0, 2, -2, -3, 6}), type);
    const std::vector<ka::Array> all{ka::floorDivide(a, b), a % b,      a + b,
                                     ka::pow(a, b),         ka::abs(a), ~a};
    ka::evaluate(all);
    EXPECT_TRUE(matches(all[0], listOf({lowest, 0, -4, -4, 0, 0})));
    EXPECT_TRUE(matches(all[1], listOf({0, 0, 1, -1, -1, 2})));
    EXPECT_TRUE(matches(all[2], listOf({-lowest - 1, 7, -5, 5, -4, 8})));
    EXPECT_TRUE(matches(all[3], listOf({0, 1, 49, 0, -1, 64})));
    EXPECT_TRUE(matches(all[4], listOf({lowest, 7, 7, 7, 1, 2})));
    EXPECT_TRUE(matches(all[5], listOf({-lowest - 1, -8, 6, -8, 0, -3})));
  }
  const ka::Array largest = ka::fromHost(stream, std::vector{~std::uint64_t{0}});
  EXPECT_THAT((ka::floorDivide(largest, 2) + largest % ~std::uint64_t{1}).toHost<std::uint64_t>(),
              ElementsAre(1ULL << 63U));
}

TEST_P(ArrayValues, NanSpreadsThroughMinAndMaxAndEqualsNothing) {
  for (const DType type : {DType::float16, DType::float32, DType::float64}) {
    const ka::Array a = upload(stream, listOf({notANumber, 1, infinity, -infinity}), type);
    const ka::Array b = upload(stream, listOf({0, notANumber, 2, 2}), type);
    const std::vector<ka::Array> all{ka::minimum(a, b), ka::maximum(a, b), a != b, a <= b,
                                     ka::isNan(a),      ka::isInf(a),      !a,     ka::min(a),
                                     ka::max(a),        ka::sum(a)};
    ka::evaluate(all);
    EXPECT_TRUE(matches(all[0], listOf({notANumber, notANumber, 2, -infinity})));
    EXPECT_TRUE(matches(all[1], listOf({notANumber, notANumber, infinity, 2})));
    EXPECT_TRUE(matches(all[2], listOf({1, 1, 1, 1})));
    EXPECT_TRUE(matches(all[3], listOf({0, 0, 0, 1})));
    EXPECT_TRUE(matches(all[4], listOf({1, 0, 0, 0})));
    EXPECT_TRUE(matches(all[5], listOf({0, 0, 1, 1})));
    EXPECT_TRUE(matches(all[6], listOf({0, 0, 0, 0})));
    for (int i = 7; i < 10; ++i) EXPECT_TRUE(matches(all[i], {{}, {notANumber}}));
  }
}

TEST_P(ArrayValues, ReductionsOfEverySizeAlongEveryAxis) {
  for (const Shape& shape :
       {Shape{3, 70'001}, {70'000, 3}, {257, 260}, {2, 5}, {5, 300, 12}, {1, 1}}) {
    const Tensor input = randomTensor(shape, DType::int32, -1000, 1000);
    const ka::Array x = upload(stream, input, DType::int32);
    const Tensor doubled = map({input}, [](const Arguments& z) { return 2.0L * z[0]; });
    for (int which = -1; which < std::ssize(shape); ++which) {
      const auto axis = which < 0 ? std::nullopt : std::optional(which);
      const ka::Array twice = x * 2;
      const ka::Array total = ka::sum(twice, axis);
      const ka::Array largest = ka::max(twice, axis);
      ka::evaluate({total, largest});
      EXPECT_FALSE(twice.isEvaluated());
      EXPECT_TRUE(matches(total, doubled.reduce(axis, std::plus())))
          << shape[0] << " along " << which;
      EXPECT_TRUE(matches(largest, doubled.reduce(axis, [](Value a, Value b) {
        return std::max(a.real(), b.real());
      })));
    }
  }
  const ka::Array factors = ka::fromHost(
      stream, std::vector<std::complex<float>>{{0, 1}, {2, 0}, {1, 1}, {0, -3}}, {2, 2});
  EXPECT_TRUE(matches(ka::product(factors, -1), listOf({{0, 2}, {3, -3}})));
  EXPECT_TRUE(matches(ka::pow(factors, 2), {{2, 2}, {-1, 4, {0, 2}, -9}}));
  // One after another, a float would stop growing at 2^24.
  EXPECT_THAT(ka::sum(ka::full(stream, {1 << 25}, 1, DType::float32)).toHost<float>(),
              ElementsAre(0x1p25F));
}

TEST_P(ArrayValues, ColumnsAreSummedByAsManyBlocksAsFillAGpu) {
  if (!device.info().isGpu) GTEST_SKIP() << "only a GPU shares this among hundreds of blocks";
  constexpr std::size_t rows = 4099;
  for (const std::size_t columns : {4100, 4101}) {
    std::vector<float> values = randomValues<float>(rows * columns, 7);
    std::vector<float> expected(columns);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = std::round(values[i] * 8);  // Whole numbers add up exactly in any order.
      expected[i % columns] += values[i];
    }
    EXPECT_TRUE(ka::sum(ka::fromHost(stream, values, {rows, columns}), 0).toHost<float>() ==
                expected);
  }
}

TEST_P(ArrayValues, FunctionsOfTheCallersAreFusedToo) {
  const ka::Array x = ka::fromHost(stream, std::vector{-2.0F, 0.0F, 3.0F});
  const ka::Function bend({"x", "slope"}, "x > 0 ? x : slope * x");
  const ka::Function steps(
      {"N"}, "int count = 0; for (T v = N < 0 ? -N : N; v >= 1; v -= 1) ++count; return count;",
      DType::int32);
  EXPECT_THAT((bend(bend(x, 0.5), 0.5) + 1).toHost<float>(), ElementsAre(0.5, 1, 4));
  EXPECT_THAT(ka::sum(steps(x)).toHost<std::int64_t>(), ElementsAre(5));
  EXPECT_THAT(ka::Function({"x"}, "x + 1  // nothing to return")(x).toHost<float>(),
              ElementsAre(-1, 1, 4));
  EXPECT_FAILS(invalidArgument, ("takes 2 arguments"), bend(x));
  EXPECT_FAILS(compileFailed, ("function", "unknown_name"),
               ka::Function({"x"}, "unknown_name")(x).evaluate());
}

}  // namespace
}  // namespace test::plain
