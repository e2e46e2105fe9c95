#pragma once

#include <atomic>
#include <kiln/info.hpp>
#include <memory>
#include <string>

#include "cache/disk_store.hpp"
#include "cache/memory_store.hpp"
#include "compile/compile_service.hpp"
#include "compile/explainer.hpp"
#include "compile/header_tracker.hpp"
#include "support/single_flight.hpp"
#include "support/trace.hpp"

namespace kiln::detail {

/// A recipe that is ready to be looked up or built.
struct Plan {
  std::shared_ptr<const Toolchain> toolchain;
  backend::Recipe recipe;
  Description description;
  Digest key;
  /// Tells builds apart within a process, where unlike on disk the include folders' paths count.
  Digest localKey;
  std::string label;  ///< What messages call it.

  [[nodiscard]] IncludeRoots roots() const { return {recipe.includeDirs, toolchain->includeDirs}; }
};

/// An entry, and how it was come by.
struct Built {
  std::shared_ptr<const Entry> entry;
  Origin origin = Origin::compiled;
};

/// Turns recipes into entries, from the caches or the compiler. It knows nothing of devices.
class Builder {
 public:
  Builder(const Config& config, Log& log, Trace& trace);

  /// Completes `recipe` for `target`, and hashes it. An empty `label` means one from the recipe.
  [[nodiscard]] Plan plan(std::shared_ptr<const Toolchain> toolchain, std::string target,
                          backend::Recipe recipe, std::string label = {}) const;

  /// The entry for `plan`, compiled at most once among all threads and all processes on the cache.
  /// An entry whose checksum is `refused` is passed over, and replaced.
  Built obtain(const Plan& plan, Digest refused = {});

  /// The entry for `plan` if a cache has it; else why not. Compiles nothing.
  std::pair<Built, Explanation> explain(const Plan& plan);

  /// Writes `binary` to the dump folder, if there is one, and returns where.
  std::string dump(const Plan& plan, const backend::Binary& binary);

  /// Makes the next look-ups read headers again.
  void refresh();

  [[nodiscard]] CompileService& compiles() noexcept { return compiles_; }
  /// The counts that a Builder keeps; the others are 0.
  [[nodiscard]] Stats stats() const;

 private:
  struct Search {
    const Plan& plan;
    Digest refused;
    std::optional<std::string> stale;  // Why an entry with the right key was of no use.
  };

  Built lookUp(Search& search);
  Built lookUpOrCompile(Search& search);
  Built compile(const Search& search, WorkerPool::Seat& seat);
  Explanation explainMiss(const Search& search);
  void awaitOtherProcess(const Plan& plan, Deadline deadline);
  void dumpOrWarn(const std::function<void()>& write);

  const Config& config_;
  Log& log_;
  Trace& trace_;
  std::string dumpDir_;
  MemoryStore recent_;
  DiskStore disk_;
  HeaderTracker headers_;
  Explainer explainer_{disk_};
  CompileService compiles_;
  SingleFlight<Built> flights_;
  std::array<std::atomic<std::uint64_t>, 5> byOrigin_{};
  std::atomic<std::uint64_t> failures_ = 0;
};

/// `compiled`, `memory`, `disk`, `bundle` or `remote`.
std::string_view nameOf(Origin origin);

}  // namespace kiln::detail
