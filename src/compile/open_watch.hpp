#pragma once

#include <kiln/backend/compiler.hpp>
#include <vector>

namespace kiln::detail {

/// Collects the files that this process opens with `fopen` while it exists. That is the only way to
/// learn what NVRTC reads. It works in the worker, which defines `fopen` and runs one compile at a
/// time; in any other program it sees nothing.
class OpenWatch {
 public:
  OpenWatch();
  OpenWatch(const OpenWatch&) = delete;
  OpenWatch& operator=(const OpenWatch&) = delete;
  ~OpenWatch();

  /// Whether this program reports its opens.
  [[nodiscard]] static bool works() noexcept;
  /// What was opened so far, and what was looked for in vain.
  [[nodiscard]] std::vector<backend::FileUse> files() const;

  /// For the program that defines `fopen`: call once, at the start.
  static void enable() noexcept;
  /// For the program that defines `fopen`: call for each file opened for reading.
  static void report(const char* path, bool found) noexcept;

 private:
  std::vector<backend::FileUse> files_;
};

}  // namespace kiln::detail
