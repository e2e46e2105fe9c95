#pragma once

#include "compile/caches.hpp"

namespace kiln::detail {

/// The entries that an Engine has used, for exporting them. It notes where each is, not its bytes.
class UsedEntries {
 public:
  UsedEntries(Caches& caches, Log& log) : caches_(caches), log_(log) {}

  /// With `keep` it also holds the entry, as no module does.
  void add(const Plan& plan, const std::shared_ptr<const Entry>& entry, bool keep = false);
  /// A bundle of them. It warns of those that no store has any more.
  std::string toBundle();

 private:
  struct Used {
    std::weak_ptr<const Entry> entry;
    Digest contentKey;
    Digest key;
    Digest checksum;
    std::shared_ptr<const Entry> kept;
  };

  std::optional<Entry> findAgain(const Used& used);

  Caches& caches_;
  Log& log_;
  Mutex mutex_;
  std::unordered_map<Digest, Used> used_;  // By local key.
  bool isFull_ = false;
};

}  // namespace kiln::detail
