#pragma once

#include <array>
#include <atomic>

#include "compile/caches.hpp"
#include "compile/compile_service.hpp"
#include "compile/explainer.hpp"
#include "compile/recorder.hpp"
#include "compile/used_entries.hpp"
#include "support/single_flight.hpp"
#include "support/trace.hpp"

namespace kiln::detail {

/// Turns recipes into entries, from the caches or the compiler. It loads nothing.
class Builder {
 public:
  Builder(const Config& config, Log& log, Trace& trace);

  /// Completes `recipe` for `target`, which is that of `device` if there is one, and hashes it. An
  /// empty `label` means one from the recipe.
  [[nodiscard]] Plan plan(std::shared_ptr<const Toolchain> toolchain, std::string target,
                          backend::Recipe recipe, const backend::Device* device = nullptr,
                          std::string label = {}) const;
  /// The plan that a recipe with the description `stored` would have. It can only be looked up.
  [[nodiscard]] static Plan planOf(std::shared_ptr<const Toolchain> toolchain, std::string target,
                                   Description stored, const backend::Device* device);

  /// The entry for `plan`, compiled at most once among all threads, all processes on the cache and,
  /// with leases, all on the remote. Entries whose checksums are `refused` are passed over, and
  /// replaced. A miss of a plan with no recipe throws Cancelled.
  Built obtain(const Plan& plan, std::span<const Digest> refused = {});
  /// The entry for `plan` if a cache has it; else why not. Compiles nothing.
  std::pair<Built, Explanation> explain(const Plan& plan);
  /// Notes in the profile, if there is one, that the program has used `plan`.
  void record(const Plan& plan, const Entry& entry);

  /// The tuning record for `plan`, if a cache has one that is not `refused`. It is no hit in the
  /// counts.
  Built findRecord(const Plan& plan, std::span<const Digest> refused);
  /// Adds a tuning record to the profile and to what is exported.
  void useRecord(const Plan& plan, const std::shared_ptr<const Entry>& record);

  /// Writes `binary` to the dump folder, if there is one, and returns where.
  std::string dump(const Plan& plan, const backend::Binary& binary);
  /// Makes the next look-ups read headers again.
  void refresh();

  [[nodiscard]] Caches& caches() noexcept { return caches_; }
  [[nodiscard]] UsedEntries& used() noexcept { return used_; }
  [[nodiscard]] CompileService& compiles() noexcept { return compiles_; }
  /// The counts that a Builder keeps; the others are 0.
  [[nodiscard]] Stats stats() const;

 private:
  Built lookUp(Search& search, bool askRemote);
  Built lookUpOrCompile(Search& search);
  Built obtainEarly(Search& search);
  void requireCompiler(const Search& search);
  Built compile(const Search& search, WorkerPool::Seat& seat, RemoteStore::Lease lease);
  Explanation explainMiss(const Search& search);
  void await(const Plan& plan, Deadline deadline, std::chrono::milliseconds longestPause,
             const std::function<bool()>& isBusy);
  void dumpOrWarn(const std::function<void()>& write);

  const Config& config_;
  Log& log_;
  Trace& trace_;
  std::string dumpDir_;
  Caches caches_;
  Recorder recorder_;
  Explainer explainer_{caches_};
  CompileService compiles_;
  UsedEntries used_{caches_, log_};
  SingleFlight<Built> flights_;
  std::atomic<std::uint64_t> refreshes_ = 0;  // A build from before one may have read old headers.
  std::array<std::atomic<std::uint64_t>, 5> byOrigin_{};
  std::atomic<std::uint64_t> failures_ = 0;
};

}  // namespace kiln::detail
