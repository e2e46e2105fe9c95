#pragma once

#include <cstddef>
#include <kiln/kiln.hpp>
#include <string>
#include <vector>

/// Kernel wrappers in ArrayFire's manner. See kiln/compat/arrayfire.hpp.
namespace kiln::compat::arrayfire {

/// Kernel text that the caller keeps.
struct Source {
  const char* ptr;     ///< The text.
  std::size_t length;  ///< Its bytes.
  /// It must differ between texts of one length. With 0, each call hashes the text.
  std::size_t hash;
};

/// A hash for Source.
[[nodiscard]] inline std::size_t deterministicHash(std::string_view text) {
  return Digest::of(text).low;
}

/// One template argument: a number, a `bool`, an enumerator, or source text.
using TemplateArg = Value;

/// The type `T` as a template argument. Specialise kiln::TypeName if the kernel spells it
/// otherwise.
template <class T>
struct TemplateTypename : Value {
  TemplateTypename() noexcept : Value(type<T>) {}
};

/// The Engine behind getKernel(). It takes its settings from the environment, and its cache from
/// `AF_JIT_KERNEL_CACHE_DIRECTORY` if that is set. It is never destroyed.
[[nodiscard]] KILN_API const Engine& engine();

namespace detail {

/// The backend that a program was built for. Each has its own active stream and preamble.
enum class Flavour { any, cuda, opencl };

struct OptionText : std::string_view {
  OptionText(const char* text) : std::string_view(text) {}
  OptionText(const std::string& text) : std::string_view(text) {}
};

/// A parameter that takes a container, `{a, b}` and `{{a, b}}` alike. It must not outlive the call.
template <class T, class Stored = T>
class Items {
 public:
  Items() = default;
  Items(std::initializer_list<T> items) : braced_(items.begin(), items.size()) {}
  template <std::size_t count>
  Items(const T (&items)[count]) : braced_(items) {}  // NOLINT(*-avoid-c-arrays): the inner braces.
  template <class C>
  requires std::constructible_from < std::span<const Stored>,
  const C& > &&(!std::is_array_v<C> || !std::is_same_v<T, Stored>)Items(const C& items)
      : stored_(items) {}

  template <class F>
  void forEach(const F& visit) const {
    for (const T& item : braced_) visit(item);
    for (const Stored& item : stored_) visit(item);
  }

 private:
  std::span<const T> braced_;
  std::span<const Stored> stored_;
};

using Options = Items<OptionText, std::string>;

KILN_API std::string toString(const Value& value);
KILN_API const Stream& activeStream(Flavour flavour);
KILN_API void setActiveStream(Flavour flavour, Stream stream);
KILN_API void addHeader(Flavour flavour, const std::string& name, const Source& text);
KILN_API void setPreamble(Flavour flavour, const Source& text, const Options& options);
KILN_API kiln::Kernel getKernel(Flavour flavour, std::string_view name,
                                const Items<Source>& sources, const Items<Value>& templateArgs,
                                const Options& options);

}  // namespace detail
}  // namespace kiln::compat::arrayfire
