#pragma once

#include <map>
#include <memory>

#include "compile/builder.hpp"
#include "runtime/kernel_node.hpp"
#include "support/task_pool.hpp"

namespace kiln::detail {

/// What an Engine's devices share. It lives until the Engine and all of them are gone.
class Services {
 public:
  explicit Services(Config settings);

  /// The compiler of `backend`, as it was when first asked for or at the last refresh().
  std::shared_ptr<const Toolchain> toolchain(const std::shared_ptr<backend::Backend>& backend);
  void refresh();
  /// Drops the queued background builds and stops the running ones.
  void stopBackgroundWork() noexcept;

  void countMemoryHit(unsigned shard) noexcept {
    memoryHits_[shard].count.fetch_add(1, std::memory_order_relaxed);
  }
  [[nodiscard]] Stats stats() const;

  const Config config;
  Log log{config};
  Trace trace{config, log};
  Builder builder{config, log, trace};
  std::atomic<std::uint64_t> evictions = 0;
  // The seats bound the compiles. The further threads wait for the remote.
  TaskPool background{config.jobs + (config.remote.empty() ? 0 : 16)};

 private:
  struct alignas(64) Counter {
    std::atomic<std::uint64_t> count = 0;
  };
  std::array<Counter, shardCount> memoryHits_;
  Mutex mutex_;
  std::map<std::shared_ptr<backend::Backend>, std::shared_ptr<const Toolchain>> toolchains_;
};

}  // namespace kiln::detail
