#pragma once

#include <complex>
#include <kiln/array.hpp>

#include "support/fixture.hpp"

/// A plain evaluator that shares nothing with kiln::array but its names.
namespace test::plain {

namespace ka = kiln::array;
using ka::DType;
using Shape = std::vector<std::int64_t>;
/// Holds every value of every type exactly.
using Value = std::complex<long double>;

/// Calls `use` with a value of the C++ type of `type`.
template <class F>
auto withType(DType type, const F& use) {
  switch (type) {
    case DType::boolean: return use(bool{});
    case DType::int8: return use(std::int8_t{});
    case DType::uint8: return use(std::uint8_t{});
    case DType::int16: return use(std::int16_t{});
    case DType::uint16: return use(std::uint16_t{});
    case DType::int32: return use(std::int32_t{});
    case DType::uint32: return use(std::uint32_t{});
    case DType::int64: return use(std::int64_t{});
    case DType::uint64: return use(std::uint64_t{});
    case DType::float16: return use(ka::Half{});
    case DType::float32: return use(float{});
    case DType::float64: return use(double{});
    case DType::complex64: return use(std::complex<float>{});
    default: return use(std::complex<double>{});
  }
}

inline bool isInteger(DType type) { return type >= DType::int8 && type <= DType::uint64; }
inline bool isComplex(DType type) { return type >= DType::complex64; }
inline bool isFloating(DType type) { return type >= DType::float32; }
std::vector<DType> allTypes();
/// `value` as `type` holds it: rounded, or cut and wrapped.
Value convert(Value value, DType type);

/// Values in row-major order.
struct Tensor {
  Shape shape;
  std::vector<Value> values;

  /// Calls `at` with each index.
  static Tensor make(const Shape& shape, const std::function<Value(const Shape&)>& at);
  /// The element that broadcasting puts at `index`.
  [[nodiscard]] Value at(const Shape& index) const;
  /// Along `axis`, or along all.
  [[nodiscard]] Tensor reduce(std::optional<int> axis,
                              const std::function<Value(Value, Value)>& combine) const;
};

/// Applies `function` with broadcasting.
Tensor map(const std::vector<Tensor>& inputs,
           const std::function<Value(const std::vector<Value>&)>& function);

ka::Array upload(const kiln::Stream& stream, const Tensor& tensor, DType type);
/// Whether each element is within `tolerance`, as a part of its size or of 1.
testing::AssertionResult matches(const ka::Array& array, const Tensor& wanted,
                                 double tolerance = 0);

}  // namespace test::plain
