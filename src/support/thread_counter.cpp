#include "support/thread_counter.hpp"

#include <bit>

namespace kiln::detail {
namespace {

std::atomic<std::uint64_t> numbersTaken = 0;

}  // namespace

unsigned ThreadNumber::take() noexcept {
  struct GiveBack {
    ~GiveBack() {
      numbersTaken &= ~(std::uint64_t{1} << current_);
      current_ = shared;  // Later destructors may still count.
    }
  };
  std::uint64_t taken = numbersTaken;
  do {
    current_ = static_cast<unsigned>(std::countr_one(taken));
    if (current_ == shared) return shared;
  } while (!numbersTaken.compare_exchange_weak(taken, taken | std::uint64_t{1} << current_));
  thread_local const GiveBack atThreadEnd;
  return current_;
}

std::uint64_t ThreadCounter::total() const noexcept {
  std::uint64_t sum = 0;
  for (const Part& part : parts_) sum += part.count.load(std::memory_order_relaxed);
  return sum;
}

}  // namespace kiln::detail
