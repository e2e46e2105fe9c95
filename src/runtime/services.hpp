#pragma once

#include <map>
#include <memory>

#include "compile/builder.hpp"
#include "support/shared_library.hpp"
#include "support/task_pool.hpp"
#include "support/thread_counter.hpp"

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

  [[nodiscard]] Stats stats() const;

  ThreadCounter memoryHits;
  const Config config;
  Log log{config};
  Trace trace{config, log};
  Builder builder{config, log, trace};
  std::atomic<std::uint64_t> evictions = 0;
  // The seats bound the compiles. The further threads wait for the remote. A library's initialiser
  // that asks for a kernel must find it unstarted: the host and some drivers load it with dlopen.
  TaskPool background{config.jobs + (config.remote.empty() ? 0 : 16),
                      std::chrono::microseconds(500), awaitLoader};

 private:
  Mutex mutex_;
  std::map<std::shared_ptr<backend::Backend>, std::shared_ptr<const Toolchain>> toolchains_;
};

}  // namespace kiln::detail
