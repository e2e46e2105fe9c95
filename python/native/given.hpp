#pragma once

#include <array>
#include <kiln/argument.hpp>
#include <string>

#include "kernel/loaded_code.hpp"

namespace kiln::python {

/// The type of an array's elements or of a number. Unlike Scalar, it has halves and complex
/// numbers.
struct Element {
  /// The values are DLPack's.
  enum class Family : std::uint8_t {
    signedInteger = 0,
    unsignedInteger = 1,
    floating = 2,
    other = 3,
    brainFloat = 4,
    complex = 5,
    boolean = 6,
  };

  Family family = Family::other;
  std::size_t size = 0;

  /// From a format of the buffer protocol, such as `<f`.
  static Element ofFormat(std::string_view format, std::size_t size);
  [[nodiscard]] Scalar scalar() const;
  /// Whether an array of these may start at `address`.
  [[nodiscard]] bool isAligned(const void* address) const {
    const std::size_t alignment = family == Family::complex ? size / 2 : size;  // A power of two.
    return family == Family::other ||
           (reinterpret_cast<std::uintptr_t>(address) & (alignment - 1)) == 0;
  }
  /// As NumPy has it.
  [[nodiscard]] std::string name() const;
  bool operator==(const Element&) const = default;
};

/// Which of the usual checks a kernel's launches leave out.
struct Leniency {
  bool anyLayout = false;
  /// An array's signs are not checked, and a host array of one element is passed by value.
  bool likeCupy = false;
};

/// One argument as Python gave it. It holds no Python object, and so needs no lock.
struct Given {
  enum class Form : std::uint8_t {
    number,   ///< It is converted to the parameter's type.
    bytes,    ///< A value that is passed as it is.
    memory,   ///< An array, or a null pointer.
    local,    ///< OpenCL's local memory.
    refused,  ///< `text` says why.
  };

  // Written out, since a container would otherwise clear all its bytes first.
  Given() noexcept {}  // NOLINT(modernize-use-equals-default)

  Form form = Form::refused;
  Element element;
  bool isReadOnly = false;
  bool isUntyped = false;  ///< It is one of Python's own numbers, and not one of NumPy's.
  DevPtr memory{nullptr, 0, 0, nullptr};
  long double real = 0;  ///< It holds every integer of 64 bits exactly.
  double imaginary = 0;
  std::string text;
  alignas(16) std::array<std::byte, 16> converted{};
};

/// Sets `arguments`, which then refer to `given`, for a launch of `function`. It throws for what
/// Kernel::launch could not see to be wrong, and leaves the rest to that.
void fitArguments(const detail::FunctionState& function, Leniency leniency, std::span<Given> given,
                  std::span<Argument> arguments);

}  // namespace kiln::python
