#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

namespace kiln {

/// An arithmetic type, by representation. The values are stored in cache entries.
enum class Scalar : std::uint8_t {
  unknown,  ///< Any other type.
  boolean,  ///< `bool`.
  int8,     ///< Signed, 8 bits.
  uint8,    ///< Unsigned, 8 bits.
  int16,    ///< Signed, 16 bits.
  uint16,   ///< Unsigned, 16 bits.
  int32,    ///< Signed, 32 bits.
  uint32,   ///< Unsigned, 32 bits.
  int64,    ///< Signed, 64 bits.
  uint64,   ///< Unsigned, 64 bits.
  float32,  ///< `float`.
  float64,  ///< `double`.
};

namespace detail {

template <class T>
consteval Scalar scalarOf() {
  using U = std::remove_cv_t<T>;
  if constexpr (std::is_enum_v<U>) {
    return scalarOf<std::underlying_type_t<U>>();
  } else if constexpr (std::is_same_v<U, bool>) {
    return Scalar::boolean;
  } else if constexpr (std::is_same_v<U, float>) {
    return Scalar::float32;
  } else if constexpr (std::is_same_v<U, double>) {
    return Scalar::float64;
  } else if constexpr (std::is_integral_v<U>) {
    constexpr bool isSigned = std::is_signed_v<U>;
    switch (sizeof(U)) {
      case 1: return isSigned ? Scalar::int8 : Scalar::uint8;
      case 2: return isSigned ? Scalar::int16 : Scalar::uint16;
      case 4: return isSigned ? Scalar::int32 : Scalar::uint32;
      case 8: return isSigned ? Scalar::int64 : Scalar::uint64;
      default: return Scalar::unknown;
    }
  } else {
    return Scalar::unknown;
  }
}

template <class T>
consteval auto compilersNameOf() {
  const std::string_view function = __PRETTY_FUNCTION__;  // "... [with T = NAME]"
  const std::size_t start = function.find("T = ") + 4;
  return function.substr(start, function.size() - start - 1);
}

/// g++ and clang++ spell some integer types differently, and keys should not depend on which.
template <class T>
consteval std::string_view nameOf() {
  if (std::is_same_v<T, short>) return "short";
  if (std::is_same_v<T, unsigned short>) return "unsigned short";
  if (std::is_same_v<T, long>) return "long";
  if (std::is_same_v<T, unsigned long>) return "unsigned long";
  if (std::is_same_v<T, long long>) return "long long";
  if (std::is_same_v<T, unsigned long long>) return "unsigned long long";
  return compilersNameOf<T>();
}

}  // namespace detail

/// How kernel source spells `T`. Specialise it for a type that has another name there.
template <class T>
struct TypeName {
  /// The spelling: by default the host's, with its namespaces and template arguments.
  static constexpr std::string_view value = detail::nameOf<T>();
};

/// A type as a template argument or the value of a define. Use kiln::type.
struct Type {
  std::string_view name;  ///< Its C++ spelling, in static storage.
};

/// `T` as a template argument or the value of a define.
template <class T>
inline constexpr Type type{TypeName<T>::value};

}  // namespace kiln
