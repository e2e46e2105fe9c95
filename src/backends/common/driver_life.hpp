#pragma once

#include "support/process_life.hpp"

namespace kiln::detail {

/// Says whether a driver that was opened when this was made may still be called to clean up. In a
/// forked child or at exit it may hang or crash, and the system frees its objects anyway.
class DriverLife {
 public:
  [[nodiscard]] bool canCleanUp() const noexcept { return !isInherited() && !isExiting(); }
  [[nodiscard]] bool isInherited() const noexcept { return generation_ != forkGeneration(); }

 private:
  unsigned generation_ = forkGeneration();
};

}  // namespace kiln::detail
