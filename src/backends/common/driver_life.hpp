#pragma once

#include <kiln/status.hpp>
#include <map>

#include "support/fail.hpp"
#include "support/process_life.hpp"

namespace kiln::detail {

/// What `open()` returns or throws, which is tried once in a process. Throws, naming `driver`, in a
/// child of the process that opened it.
template <auto open>
const auto& openOnce(std::string_view driver) {
  static const DriverLife life;
  static Immortal<decltype(attempt(open))> opened(attempt(open));
  const auto& value = opened->value();
  if (life.isInherited())
    fail(ErrorCode::unavailable, "{} was opened before a fork, and does not survive one", driver);
  return value;
}

/// One context for each device, which Engines share for as long as any holds it.
template <class T>
class SharedContexts {
 public:
  template <class F>
  std::shared_ptr<const T> get(std::size_t index, const F& make) const {
    const Lock lock(mutex_);
    std::shared_ptr<const T> context = known_[index].lock();
    if (!context) known_[index] = context = make();
    return context;
  }

 private:
  mutable Mutex mutex_;
  mutable std::map<std::size_t, std::weak_ptr<const T>> known_;
};

}  // namespace kiln::detail
