#pragma once

#include <future>
#include <mutex>
#include <unordered_map>

#include "support/hasher.hpp"
#include "support/process_life.hpp"

namespace kiln::detail {

/// Thrown through a background build that its Engine no longer wants. Callers never see it.
struct Cancelled {};

/// Lets one thread do the work for a key while the others wait for its result or its failure.
/// Nothing is remembered once the work has ended.
template <class Result>
class SingleFlight {
 public:
  /// The result of `work()`, or of the call that is already running. `joined` says which.
  template <class F>
  Result run(Digest key, bool& joined, const F& work) {
    Flights& flights = flights_.get();
    for (;;) {
      std::unique_lock lock(flights.mutex);
      const auto found = flights.running.find(key);
      joined = found != flights.running.end();
      if (!joined) return lead(flights, lock, key, work);
      const std::shared_future<Result> other = found->second;
      lock.unlock();
      try {
        return other.get();
      } catch (const Cancelled&) {  // The leader gave up; this caller still wants the result.
      }
    }
  }

 private:
  struct Flights {
    std::mutex mutex;
    std::unordered_map<Digest, std::shared_future<Result>> running;
  };

  template <class F>
  static Result lead(Flights& flights, std::unique_lock<std::mutex>& lock, Digest key,
                     const F& work) {
    std::promise<Result> promise;
    flights.running.emplace(key, promise.get_future().share());
    lock.unlock();
    const auto land = [&] {
      const std::lock_guard again(flights.mutex);
      flights.running.erase(key);
    };
    try {
      Result result = work();
      land();
      promise.set_value(result);
      return result;
    } catch (...) {
      land();
      promise.set_exception(std::current_exception());
      throw;
    }
  }

  PerProcess<Flights> flights_;
};

}  // namespace kiln::detail
