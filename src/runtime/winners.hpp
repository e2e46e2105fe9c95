#pragma once

#include <kiln/info.hpp>
#include <optional>
#include <unordered_map>

#include "support/single_flight.hpp"

namespace kiln::detail {

/// The number of the winning candidate of each tuning that a device has seen.
class Winners {
 public:
  std::optional<std::size_t> find(Digest key) {
    const Lock lock(mutex_);
    const auto found = known_.find(key);
    return found != known_.end() ? std::optional(found->second) : std::nullopt;
  }
  void add(Digest key, std::size_t index) {
    constexpr std::size_t most = 65536;
    const Lock lock(mutex_);
    if (known_.size() >= most) known_.clear();
    known_[key] = index;
  }

  SingleFlight<std::pair<std::size_t, Origin>> choosing;

 private:
  Mutex mutex_;
  std::unordered_map<Digest, std::size_t> known_;
};

}  // namespace kiln::detail
