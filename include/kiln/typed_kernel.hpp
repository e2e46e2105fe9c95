#pragma once

#include <array>
#include <kiln/kernel.hpp>
#include <type_traits>
#include <utility>

namespace kiln {

namespace detail {

/// What a caller passes for a kernel parameter of type `T`.
template <class T>
using Passed = std::conditional_t<std::is_pointer_v<T>, DeviceSpan<std::remove_pointer_t<T>>, T>;

/// `Given` converts to `Wanted` with no narrowing.
template <class Given, class Wanted>
concept PassableAs = std::is_convertible_v<Given, Wanted> && requires(Given&& given) {
  std::array<Wanted, 1>{{std::forward<Given>(given)}};
};

}  // namespace detail

/// A Kernel whose calls the C++ compiler checks. `Params` are the kernel's parameter types; for a
/// pointer, such as `const float*`, the caller passes an array or a span. A conversion that could
/// lose information does not compile.
template <class... Params>
class TypedKernel {
 public:
  /// No kernel. Using it throws.
  TypedKernel() = default;

  /// Checks `Params` against the kernel's signature, once. Throws if they differ.
  TypedKernel(Kernel kernel) : kernel_(std::move(kernel)) {
    checkSignature(detail::Passed<Params>{}...);
  }

  /// Launches the kernel.
  template <class... Args>
  requires(sizeof...(Args) == sizeof...(Params)) &&
      (detail::PassableAs<Args, detail::Passed<Params>> && ...) void operator()(
          const EnqueueArgs& enqueueArgs, Args&&... args) const {
    launch(enqueueArgs, std::forward<Args>(args)...);
  }

  /// The untyped kernel, for its variables and attributes.
  [[nodiscard]] const Kernel& kernel() const noexcept { return kernel_; }

 private:
  void checkSignature(const detail::Passed<Params>&... args) const {
    kernel_.enqueuer().checkSignature(std::array<Argument, sizeof...(Params)>{argument(args)...});
  }
  void launch(const EnqueueArgs& where, const detail::Passed<Params>&... args) const {
    kernel_.enqueuer().launchTyped(where,
                                   std::array<Argument, sizeof...(Params)>{argument(args)...});
  }

  Kernel kernel_;
};

}  // namespace kiln
