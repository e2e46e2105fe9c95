#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "cache/entry.hpp"
#include "support/hasher.hpp"
#include "support/process_life.hpp"

namespace kiln::detail {

/// The entries that an Engine built last, so that a second device or a new context needs no
/// compile even with the disk cache off or failing. The oldest go first.
class MemoryStore {
 public:
  [[nodiscard]] std::shared_ptr<const Entry> find(Digest key) {
    const Lock lock(mutex_);
    const auto found = entries_.find(key);
    return found != entries_.end() ? found->second : nullptr;
  }

  void store(std::shared_ptr<const Entry> entry) {
    const Lock lock(mutex_);
    bytes_ += entry->bytes().size();
    auto& slot = entries_[entry->key()];
    if (slot) {
      bytes_ -= slot->bytes().size();
    } else {
      order_.push_back(entry->key());
    }
    slot = std::move(entry);
    for (; bytes_ > capacity && order_.size() > 1; order_.pop_front()) {
      bytes_ -= entries_.extract(order_.front()).mapped()->bytes().size();
    }
  }

 private:
  static constexpr std::size_t capacity = std::size_t{32} << 20U;

  Mutex mutex_;
  std::unordered_map<Digest, std::shared_ptr<const Entry>> entries_;
  std::deque<Digest> order_;
  std::size_t bytes_ = 0;
};

}  // namespace kiln::detail
