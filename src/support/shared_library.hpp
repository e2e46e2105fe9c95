#pragma once

#include <string>

namespace kiln::detail {

/// A library opened at run time. It stays loaded for good: drivers and compilers do not survive
/// being unloaded.
class SharedLibrary {
 public:
  /// Throws `unavailable`, saying that `what` cannot be loaded and why.
  SharedLibrary(const std::string& name, const std::string& what);

  /// Points `function` at the symbol `name`, or at null.
  template <class F>
  void find(F*& function, const char* name) const {
    function = reinterpret_cast<F*>(symbol(name, false));
  }
  /// Points `function` at the symbol `name`. Throws `unavailable` if there is none.
  template <class F>
  void require(F*& function, const char* name) const {
    function = reinterpret_cast<F*>(symbol(name, true));
  }

 private:
  [[nodiscard]] void* symbol(const char* name, bool required) const;

  void* handle_;
  std::string what_;
};

/// Returns once no other thread is loading a library or running its initialisers. Such a thread
/// holds the loader's lock, so it must never have to wait for work that needs that lock.
void awaitLoader() noexcept;

}  // namespace kiln::detail

/// The symbol that a vendor's header maps `name` to, such as `cuMemAlloc_v2` for `cuMemAlloc`.
#define KILN_SYMBOL_NAME(name) KILN_STRINGIFY(name)
#define KILN_STRINGIFY(name) #name
