#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <kiln/detail/text.hpp>
#include <kiln/type.hpp>
#include <string_view>
#include <type_traits>

namespace kiln {

/// A template argument or the value of a define. The kernel sees a number's exact type and bits,
/// whatever the locale. Nothing is turned into text until a build needs it.
class Value {
 public:
  /// What a Value holds.
  enum class Kind : std::uint8_t {
    text,        ///< Source text, used as it is.
    type,        ///< A type.
    number,      ///< An arithmetic value.
    enumerator,  ///< A value of an enumeration.
  };

  /// Empty text.
  Value() = default;

  /// A type, spelled in the device's language.
  Value(Type type) noexcept : kind_(Kind::type), text_(detail::Text::borrow(type.name)) {}

  /// Source text, used as it is.
  template <std::convertible_to<std::string_view> S>
  Value(const S& text) : text_(std::string_view(text)) {}

  /// A number or an enumerator.
  template <class T>
  requires(detail::scalarOf<T>() != Scalar::unknown) Value(T value)
  noexcept
      : kind_(std::is_enum_v<T> ? Kind::enumerator : Kind::number),
        scalar_(detail::scalarOf<T>()),
        bits_(bitsOf(value)),
        text_(detail::Text::borrow(TypeName<T>::value)) {}

  /// What this holds.
  [[nodiscard]] Kind kind() const noexcept { return kind_; }
  /// A number's representation.
  [[nodiscard]] Scalar scalar() const noexcept { return scalar_; }
  /// A number's bits; a signed integer's are sign-extended.
  [[nodiscard]] std::uint64_t bits() const noexcept { return bits_; }
  /// The text, or else the name of the type.
  [[nodiscard]] std::string_view text() const noexcept { return text_.view(); }

 private:
  template <class T>
  static std::uint64_t bitsOf(T value) noexcept {
    if constexpr (std::is_same_v<T, float>) {
      return std::bit_cast<std::uint32_t>(value);
    } else if constexpr (std::is_same_v<T, double>) {
      return std::bit_cast<std::uint64_t>(value);
    } else {
      return static_cast<std::uint64_t>(value);
    }
  }

  Kind kind_ = Kind::text;
  Scalar scalar_ = Scalar::unknown;
  std::uint64_t bits_ = 0;
  detail::Text text_;
};

/// The arguments of a kernel template: `templateArgs(type<float>, 4)` asks for `name<float, 4>`.
template <class... Args>
[[nodiscard]] std::array<Value, sizeof...(Args)> templateArgs(const Args&... args) {
  return {Value(args)...};
}

}  // namespace kiln
