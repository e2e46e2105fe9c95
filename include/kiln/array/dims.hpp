#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <kiln/error.hpp>
#include <span>

namespace kiln::array {

/// One number for each axis, the slowest first: a shape, its strides, or an order of axes.
class Dims {
 public:
  /// The most axes that an array has.
  static constexpr std::size_t maxRank = 8;

  /// Takes any integer types. With none, it is the shape of a single value.
  template <std::integral... N>
  requires(sizeof...(N) <= maxRank) constexpr Dims(N... numbers) noexcept
      : numbers_{static_cast<std::int64_t>(numbers)...}, size_(sizeof...(N)) {}
  /// Throws if there are more than maxRank.
  explicit Dims(std::span<const std::int64_t> numbers) : size_(numbers.size()) {
    if (size_ > maxRank) throw Error(ErrorCode::limitExceeded, "an array has at most 8 axes");
    for (std::size_t i = 0; i < size_; ++i) numbers_[i] = numbers[i];
  }

  /// @{
  /// The numbers.
  [[nodiscard]] constexpr std::size_t size() const noexcept { return size_; }
  [[nodiscard]] constexpr const std::int64_t* begin() const noexcept { return numbers_.data(); }
  [[nodiscard]] constexpr const std::int64_t* end() const noexcept { return begin() + size_; }
  constexpr std::int64_t operator[](std::size_t axis) const noexcept { return numbers_[axis]; }
  constexpr std::int64_t& operator[](std::size_t axis) noexcept { return numbers_[axis]; }
  /// @}

  /// Compares the numbers.
  friend constexpr bool operator==(const Dims& a, const Dims& b) noexcept {
    bool same = a.size_ == b.size_;
    for (std::size_t axis = 0; same && axis < a.size_; ++axis) same = a[axis] == b[axis];
    return same;
  }

 private:
  std::array<std::int64_t, maxRank> numbers_{};
  std::size_t size_;
};

}  // namespace kiln::array
