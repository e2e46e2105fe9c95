#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kiln::detail::cuda {

/// Such as `sm_90a` (a cubin) or `compute_80` (PTX).
struct Target {
  bool isCubin = true;
  int capability = 0;  ///< Ten times the major version, plus the minor.
  char suffix = 0;     ///< `a` for one architecture's own features, `f` for one family's.

  static std::optional<Target> parse(std::string_view text);
  [[nodiscard]] std::string name() const;
  /// How well it suits a device of `deviceCapability`; nothing if it cannot run there.
  [[nodiscard]] std::optional<int> rank(int deviceCapability) const;
};

}  // namespace kiln::detail::cuda
