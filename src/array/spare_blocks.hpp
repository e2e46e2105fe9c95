#pragma once

#include <array>
#include <cstddef>
#include <memory>

namespace kiln::array::detail {

/// An allocator for single objects, which keeps each thread's last few blocks. An expression frees
/// all its nodes at once, and malloc's own cache holds too few of them.
template <class T>
class SpareBlocks {
 public:
  using value_type = T;  // NOLINT(readability-identifier-naming)

  SpareBlocks() = default;
  template <class U>
  explicit SpareBlocks(const SpareBlocks<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) {
    Spares& own = spares;
    return count == 1 && own.count != 0 ? own.blocks[--own.count]
                                        : std::allocator<T>().allocate(count);
  }
  void deallocate(T* block, std::size_t count) noexcept {
    Spares& own = spares;
    if (own.state == State::unused) open();
    if (count == 1 && own.state == State::open && own.count < own.blocks.size())
      own.blocks[own.count++] = block;
    else
      std::allocator<T>().deallocate(block, count);
  }
  bool operator==(const SpareBlocks&) const = default;

 private:
  enum class State : std::uint8_t { unused, open, closed };
  // It has no destructor, since arrays may be dropped after the thread's variables are.
  struct Spares {
    std::array<T*, 64> blocks;
    std::size_t count;
    State state;
  };
  struct Closer {
    ~Closer() {
      spares.state = State::closed;
      while (spares.count != 0) std::allocator<T>().deallocate(spares.blocks[--spares.count], 1);
    }
  };

  static void open() noexcept {
    static thread_local const Closer closer;
    spares.state = State::open;
  }

  static inline thread_local constinit Spares spares{};
};

}  // namespace kiln::array::detail
