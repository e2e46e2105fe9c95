#pragma once

#include <kiln/backend.hpp>
#include <kiln/detail/host_abi.hpp>

namespace kiln::detail::host {

class Function final : public backend::Function {
 public:
  explicit Function(kiln_host::Entry entry) : entry_(entry) {}

  [[nodiscard]] kiln_host::Entry entry() const { return entry_; }
  [[nodiscard]] NativeHandle native() const override {
    return reinterpret_cast<NativeHandle>(entry_);
  }
  /// Long enough to hide the set-up of the vectorised loop.
  [[nodiscard]] unsigned suggestBlockSize(std::size_t) const override { return 1024; }

 private:
  kiln_host::Entry entry_;
};

/// Loads a shared library from `binary`, with variables of its own.
std::unique_ptr<backend::Module> loadModule(const backend::Binary& binary,
                                            const std::string& dumpedAt);
/// The caller's `dlopen` handle, which stays the caller's.
std::unique_ptr<backend::Module> wrapModule(NativeHandle library);
/// A module whose one kernel is `entry`.
std::unique_ptr<backend::Module> wrapEntry(kiln_host::Entry entry);

}  // namespace kiln::detail::host
