#include "backends/host/team.hpp"

#include <algorithm>
#include <mutex>

#include "support/environment.hpp"
#include "support/handover.hpp"
#include "support/text.hpp"

namespace kiln::detail::host {
namespace {

long long teamSize() {
  static const auto size = static_cast<long long>(std::clamp<std::uint64_t>(
      parseUnsigned(environment("OMP_NUM_THREADS")).value_or(usableCores()), 1, 4096));
  return size;
}

class Team {
 public:
  void runAlone(const Grid& grid) { runPart(grid, 0, 1); }

  // One parallel region for all, so that a launch costs one barrier and not a fork and a join.
  [[gnu::no_sanitize_thread]] void runTogether(std::span<const Grid> grids) {
    const long long threads = teamSize();
    // Not the span, whose functions the thread sanitizer would see outside observe and publish.
    const Grid* const first = grids.data();
    const std::size_t count = grids.size();
    publish(this);
#pragma omp parallel num_threads(threads)
    for (std::size_t i = 0; i < count; ++i) {
      observe(this);
#pragma omp for schedule(static, 1) nowait
      for (long long part = 0; part < threads; ++part) runPart(first[i], part, threads);
      publish(this);
      if (i + 1 == count) continue;
#pragma omp barrier
    }
    observe(this);
  }

  [[nodiscard]] Status outcome() const {
    if (failure_.ok()) return {};
    return Status(std::make_exception_ptr(
        Error(ErrorCode::deviceFailure, "a host kernel threw: " + failure_.message())));
  }

 private:
  void runPart(const Grid& grid, long long part, long long parts) {
    const long long blocks = grid.blocks();
    const auto start = [&](long long n) {
      return blocks / parts * n + std::min(n, blocks % parts);
    };
    try {  // Not attempt(), which would make a Status on each thread for each launch.
      if (part < blocks) grid.entry(&grid.launch, start(part), start(part + 1));
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (failure_.ok()) failure_ = Status(std::current_exception());
    }
  }

  std::mutex mutex_;
  Status failure_;
};

}  // namespace

Status runGrids(std::span<const Grid> grids) {
  const auto isSerial = [](const Grid& grid) { return std::min(grid.blocks(), teamSize()) == 1; };
  Team team;
  while (!grids.empty()) {
    const auto parallel =
        static_cast<std::size_t>(std::ranges::find_if(grids, isSerial) - grids.begin());
    parallel == 0 ? team.runAlone(grids[0]) : team.runTogether(grids.first(parallel));
    grids = grids.subspan(std::max<std::size_t>(parallel, 1));
  }
  return team.outcome();
}

}  // namespace kiln::detail::host
