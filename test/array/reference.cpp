#include "array/reference.hpp"

#include <cmath>
#include <numeric>

namespace test::plain {
namespace {

long double roundToHalf(long double x) {
  if (!std::isfinite(x) || x == 0) return x;
  const long double step = std::ldexp(1.0L, std::max(std::ilogb(x), -14) - 10);
  const long double rounded = std::rint(x / step) * step;
  return std::abs(rounded) > 65504 ? x * INFINITY : rounded;
}

template <class T>
Value widen(T x) {
  if constexpr (std::is_same_v<T, ka::Half>)
    return static_cast<float>(x);
  else if constexpr (std::is_arithmetic_v<T>)
    return static_cast<long double>(x);
  else
    return {x.real(), x.imag()};
}

template <class T>
T narrow(Value x) {
  if constexpr (std::is_same_v<T, ka::Half>)
    return T(static_cast<float>(x.real()));
  else if constexpr (std::is_same_v<T, bool>)
    return x != Value();
  else if constexpr (std::is_integral_v<T>)
    return static_cast<T>(x.real() < 0
                              ? static_cast<std::uint64_t>(static_cast<std::int64_t>(x.real()))
                              : static_cast<std::uint64_t>(x.real()));
  else if constexpr (std::is_arithmetic_v<T>)
    return static_cast<T>(x.real());
  else
    return T(x);
}

}  // namespace

std::vector<DType> allTypes() {
  std::vector<DType> types(static_cast<int>(DType::complex128) + 1);
  for (std::size_t i = 0; i < types.size(); ++i) types[i] = static_cast<DType>(i);
  return types;
}

Value convert(Value value, DType type) {
  if (type == DType::float16) return roundToHalf(value.real());
  return withType(type, [&](auto sample) { return widen(narrow<decltype(sample)>(value)); });
}

Tensor Tensor::make(const Shape& shape, const std::function<Value(const Shape&)>& at) {
  Tensor tensor{shape, std::vector<Value>(
                           std::accumulate(shape.begin(), shape.end(), 1L, std::multiplies()))};
  Shape index(shape.size());
  for (Value& value : tensor.values) {
    value = at(index);
    for (std::size_t axis = shape.size(); axis-- != 0 && ++index[axis] == shape[axis];)
      index[axis] = 0;
  }
  return tensor;
}

Value Tensor::at(const Shape& index) const {
  std::int64_t flat = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    flat = flat * shape[axis] + index[index.size() - shape.size() + axis] % shape[axis];
  return values[flat];
}

Tensor Tensor::reduce(std::optional<int> axis,
                      const std::function<Value(Value, Value)>& combine) const {
  if (!axis) return {{}, {std::accumulate(values.begin() + 1, values.end(), values[0], combine)}};
  Shape kept = shape;
  kept.erase(kept.begin() + *axis);
  return make(kept, [&](Shape index) {
    index.insert(index.begin() + *axis, 0);
    Value total = at(index);
    while (++index[*axis] < shape[*axis]) total = combine(total, at(index));
    return total;
  });
}

Tensor map(const std::vector<Tensor>& inputs,
           const std::function<Value(const std::vector<Value>&)>& function) {
  Shape shape;
  for (const Tensor& input : inputs) {
    while (shape.size() < input.shape.size()) shape.insert(shape.begin(), 1);
    for (std::size_t i = 1; i <= input.shape.size(); ++i)
      shape[shape.size() - i] =
          std::max(shape[shape.size() - i], input.shape[input.shape.size() - i]);
  }
  std::vector<Value> args(inputs.size());
  return Tensor::make(shape, [&](const Shape& index) {
    for (std::size_t i = 0; i < args.size(); ++i) args[i] = inputs[i].at(index);
    return function(args);
  });
}

ka::Array upload(const kiln::Stream& stream, const Tensor& tensor, DType type) {
  return withType(type, [&](auto sample) {
    using T = decltype(sample);
    const auto values =
        std::make_unique<T[]>(tensor.values.size());  // NOLINT(*-c-arrays): it may be bool.
    std::ranges::transform(tensor.values, values.get(), narrow<T>);
    return ka::fromHost(stream, std::span(values.get(), tensor.values.size()),
                        ka::Dims(tensor.shape));
  });
}

testing::AssertionResult matches(const ka::Array& array, const Tensor& wanted, double tolerance) {
  if (array.shape() != ka::Dims(wanted.shape))
    return testing::AssertionFailure() << "the shape differs";
  if (!array.isEvaluated()) {
    // The pool hands this block out again for the result.
    kiln::Stream stream = array.stream();
    stream.memset(stream.allocate<char>(array.size() * sizeOf(array.dtype())), 0xA5);
  }
  std::vector<Value> got;
  withType(array.dtype(), [&](auto sample) {
    for (const decltype(sample) value : array.toHost<decltype(sample)>())
      got.push_back(widen(value));
  });
  for (std::size_t i = 0; i < got.size(); ++i) {
    const Value right = wanted.values[i];
    const auto near = [&](long double a, long double b) {
      return a == b || (std::isnan(a) && std::isnan(b)) ||
             (std::isfinite(b) && std::abs(a - b) <= tolerance * std::max(std::abs(right), 1.0L));
    };
    if (!near(got[i].real(), right.real()) || !near(got[i].imag(), right.imag())) {
      return testing::AssertionFailure()
             << nameOf(array.dtype()) << " element " << i << " is " << got[i] << ", not " << right;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace test::plain
