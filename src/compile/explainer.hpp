#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/disk_store.hpp"
#include "cache/key.hpp"

namespace kiln::detail {

/// Why a build is not in the cache.
struct Explanation {
  std::optional<Digest> nearest;     ///< The entry that it was compared with.
  std::vector<std::string> reasons;  ///< What differs; never empty.
};

/// Finds the stored entry that is most like a missing one. It reads the cache once, when first
/// asked, and looks only at the most recently used entries.
class Explainer {
 public:
  explicit Explainer(DiskStore& disk) : disk_(disk) {}

  Explanation explain(const Description& wanted);
  /// Adds an entry that this process has built.
  void remember(const Description& built);

 private:
  void readCache();

  DiskStore& disk_;
  Mutex mutex_;
  bool cacheRead_ = false;
  std::vector<Description> known_;  // The most recently used is last.
};

}  // namespace kiln::detail
