#pragma once

#include <future>
#include <kiln/status.hpp>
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
      const std::shared_future<Outcome> other = found->second;
      lock.unlock();
      const Outcome& outcome = other.get();
      outcome.failure.throwIfFailed();
      if (outcome.result) return *outcome.result;
    }
  }

 private:
  // Neither, if the leader was cancelled. A waiter still wants the result, and tries again.
  struct Outcome {
    std::optional<Result> result;
    Status failure;
  };
  struct Flights {
    std::mutex mutex;
    std::unordered_map<Digest, std::shared_future<Outcome>> running;
  };

  template <class F>
  static Result lead(Flights& flights, std::unique_lock<std::mutex>& lock, Digest key,
                     const F& work) {
    std::promise<Outcome> promise;
    flights.running.emplace(key, promise.get_future().share());
    lock.unlock();
    const auto land = [&](Outcome outcome) {
      lock.lock();
      flights.running.erase(key);
      lock.unlock();
      promise.set_value(std::move(outcome));
    };
    std::optional<Result> result;
    try {
      result.emplace(work());
    } catch (const Cancelled&) {
      land({});
      throw;
    } catch (...) {
      land({std::nullopt, Status(std::current_exception())});
      throw;
    }
    land({result, {}});
    return std::move(*result);
  }

  PerProcess<Flights> flights_;
};

}  // namespace kiln::detail
