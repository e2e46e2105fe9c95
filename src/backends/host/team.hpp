#pragma once

#include <kiln/detail/host_abi.hpp>
#include <kiln/status.hpp>
#include <span>

namespace kiln::detail::host {

/// A launch with its arguments in place.
struct Grid {
  kiln_host::Entry entry = nullptr;
  kiln_host::Launch launch{};

  [[nodiscard]] long long blocks() const {
    return 1LL * launch.grid[0] * launch.grid[1] * launch.grid[2];
  }
};

/// Runs `grids` in order on the calling thread's team, and returns the first failure. Each is cut
/// into a run of blocks for each thread. A thread gets the same run from launch to launch, so its
/// cache stays useful.
Status runGrids(std::span<const Grid> grids);

}  // namespace kiln::detail::host
