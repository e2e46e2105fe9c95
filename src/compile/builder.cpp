#include "compile/builder.hpp"

#include <algorithm>
#include <thread>

#include "compile/dump.hpp"
#include "compile/recipe.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::detail {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

std::string_view nameOf(Origin origin) {
  constexpr std::array<std::string_view, 5> names{"compiled", "memory", "disk", "bundle", "remote"};
  return names.at(static_cast<std::size_t>(origin));
}

Builder::Builder(const Config& config, Log& log, Trace& trace)
    : config_(config),
      log_(log),
      trace_(trace),
      dumpDir_(config.dumpDir.empty() ? "" : absolutePath(config.dumpDir.native())),
      disk_(config, log),
      compiles_(config, log, disk_) {}

Plan Builder::plan(std::shared_ptr<const Toolchain> toolchain, std::string target,
                   backend::Recipe recipe, std::string label) const {
  static const Digest portable = Digest::of(portableHeader().text);
  recipe.backend = toolchain->backendName;
  recipe.target = std::move(target);
  toolchain->compiler->prepare(recipe, !dumpDir_.empty());
  if (!dumpDir_.empty()) nameSourcesForDump(recipe);

  Description description(recipe,
                          fmt::format("{}, portable.h {:016x}", toolchain->identity, portable.low));
  const Digest key = description.key();
  Hasher local;
  local.add(key);
  for (const std::string& dir : recipe.includeDirs) local.add(dir);
  if (label.empty()) label = description.label();
  return {std::move(toolchain), std::move(recipe), std::move(description), key,
          local.digest(),       std::move(label)};
}

Built Builder::obtain(const Plan& plan, Digest refused) {
  if (!dumpDir_.empty()) dumpOrWarn([&] { dumpSources(dumpDir_, plan.recipe); });
  Search search{plan, refused, {}};
  bool joined = false;
  Built built = flights_.run(Hasher().add(plan.localKey).add(refused).digest(), joined,
                             [&] { return lookUpOrCompile(search); });
  if (joined) built.origin = Origin::memory;
  ++byOrigin_.at(static_cast<std::size_t>(built.origin));
  log_.debug("{}: {}, key {:016x}{:016x}", plan.label, nameOf(built.origin), plan.key.high,
             plan.key.low);
  return built;
}

Built Builder::lookUp(Search& search) {
  const Plan& plan = search.plan;
  Trace::Span span(trace_, "look-up", plan.label);
  const EntryFilter isCurrent = [&](const Entry& entry) {
    auto change = entry.checksum() == search.refused ? "the device refused its entry"
                                                     : headers_.findChange(entry, plan.roots());
    if (change && !search.stale) search.stale = change;
    return !change;
  };

  Built built;
  if (auto recent = recent_.find(plan.key); recent && isCurrent(*recent)) {
    built = {std::move(recent), Origin::memory};
  } else if (auto stored = disk_.find(plan.key, isCurrent)) {
    built = {std::make_shared<const Entry>(std::move(*stored)), Origin::disk};
  }
  span.setOutcome(built.entry ? nameOf(built.origin) : "miss");
  return built;
}

Built Builder::lookUpOrCompile(Search& search) {
  const Plan& plan = search.plan;
  std::optional<Deadline> patience;
  for (;;) {
    if (Built built = lookUp(search); built.entry) return built;
    if (!config_.compile) {
      fail(ErrorCode::notCached, "{} is in no cache, and KILN_COMPILE is off: {}", plan.label,
           plan.toolchain->problem ? join(explainMiss(search).reasons, "; ")
                                   : plan.toolchain->problem.message());
    }
    if (const Status& problem = plan.toolchain->problem; !problem) {
      fail(problem.code(), "{} is in no cache and cannot be compiled: {}", plan.label,
           problem.message());
    }

    // The seat comes first, so that no process holds a key while it has no way to build it.
    {
      const WorkerPool::Lease seat = compiles_.reserve(plan.recipe);
      const FileLock lock = disk_.tryLock(plan.key.hex());
      if (!patience) patience = Clock::now() + config_.lockTimeout;
      if (lock.state() != FileLock::State::busy || Clock::now() >= *patience) {
        if (Built built = lookUp(search); built.entry) return built;
        return compile(search, *seat);
      }
    }
    awaitOtherProcess(plan, *patience);
  }
}

void Builder::awaitOtherProcess(const Plan& plan, Deadline deadline) {
  const Trace::Span span(trace_, "wait", plan.label);
  for (auto pause = 1ms; disk_.tryLock(plan.key.hex()).state() == FileLock::State::busy;
       pause = std::min(pause * 2, 16ms)) {
    compiles_.throwIfCancelled();
    if (Clock::now() >= deadline) {
      return log_.info("another process has held {} for all of KILN_LOCK_TIMEOUT", plan.label);
    }
    std::this_thread::sleep_for(pause);
  }
}

Built Builder::compile(const Search& search, WorkerPool::Seat& seat) {
  const Plan& plan = search.plan;
  if (log_.enabled(LogLevel::info)) {
    log_.info("compiling {}, because {}", plan.label, join(explainMiss(search).reasons, "; "));
    explainer_.remember(plan.description);
  }
  backend::Recipe recipe = plan.recipe;
  if (std::ranges::count(recipe.headers, portableHeader().name, &backend::File::name) == 0) {
    recipe.headers.push_back(portableHeader());
  }

  Trace::Span span(trace_, "compile", plan.label);
  const auto wallStart = std::chrono::system_clock::now();
  const auto start = Clock::now();
  backend::Output output;
  try {
    output = compiles_.compile(seat, *plan.toolchain, recipe, plan.label);
  } catch (const CompileError& error) {
    ++failures_;
    span.setOutcome("failed");
    throw CompileError(
        fmt::format("cannot compile {} for {}: {}", plan.label, recipe.backend, summaryOf(error)),
        error.log());
  }
  const auto time = std::chrono::duration_cast<std::chrono::microseconds>(Clock::now() - start);

  const auto dependencies = headers_.record(recipe, output, plan.roots(), wallStart);
  auto entry = std::make_shared<const Entry>(output.binary, dependencies,
                                             Provenance{plan.description, output.log, time});
  if (output.untracked.empty()) {
    recent_.store(entry);
    disk_.store(*entry);
  } else {
    log_.warnOnce("untracked " + output.untracked, "{} is not stored in the cache, since {}",
                  plan.label, output.untracked);
  }
  return {std::move(entry), Origin::compiled};
}

Explanation Builder::explainMiss(const Search& search) {
  if (search.stale) return {search.plan.key, {*search.stale}};
  return explainer_.explain(search.plan.description);
}

std::pair<Built, Explanation> Builder::explain(const Plan& plan) {
  Search search{plan, {}, {}};
  Built built = lookUp(search);
  if (built.entry) return {built, {}};
  plan.toolchain->problem.throwIfFailed();
  return {{}, explainMiss(search)};
}

void Builder::dumpOrWarn(const std::function<void()>& write) {
  if (const auto written = attempt(write); !written) {
    log_.warnOnce("dump", "KILN_DUMP_DIR: {}", written.status().message());
  }
}

std::string Builder::dump(const Plan& plan, const backend::Binary& binary) {
  std::string path;
  if (!dumpDir_.empty()) dumpOrWarn([&] { path = dumpBinary(dumpDir_, plan.recipe, binary); });
  return path;
}

void Builder::refresh() {
  headers_.forget();
  compiles_.stopIdleWorkers();
}

Stats Builder::stats() const {
  const auto count = [&](Origin origin) {
    return byOrigin_.at(static_cast<std::size_t>(origin)).load();
  };
  return {.compiles = count(Origin::compiled),
          .failedCompiles = failures_,
          .memoryHits = count(Origin::memory),
          .diskHits = count(Origin::disk),
          .bundleHits = count(Origin::bundle),
          .remoteHits = count(Origin::remote),
          .workersStarted = compiles_.workersStarted()};
}

}  // namespace kiln::detail
