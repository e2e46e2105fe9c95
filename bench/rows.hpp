#pragma once

#include <filesystem>
#include <functional>
#include <kiln/kiln.hpp>
#include <set>

#include "report.hpp"

namespace bench {

/// Kernels called `k(float* y, const float* x, float a)`, which differ in one constant.
using Workload = std::vector<kiln::Source>;

/// `y[i] = a * sin(x[i]) + exp(y[i]) + C`, with the constants from `first` on.
Workload smallKernels(const kiln::Device& device, int first, int count);

/// What the shell command `command` prints. Throws if it fails.
std::string outputOf(const std::string& command);

/// A device, with what the rows launch on, and with caches that start empty.
struct Bench {
  Bench(Report& rows, const kiln::Device& on, std::filesystem::path scratch);

  /// Switches to an empty cache.
  void clearCache();
  /// The time for each kernel of making an Engine that gets, launches and waits for each in turn.
  /// Throws unless `origin` is where all came from.
  double useAll(const Workload& kernels, kiln::Origin origin, bool prefetch = false);
  /// The time for each launch of a burst that the driver's queue can hold. The wait is not timed.
  template <class F>
  double burst(const F& launch) {
    constexpr int launches = 200;
    const double each = microsecondsEach(launches, [&] {
      for (int i = 0; i < launches; ++i) launch();
    });
    stream.sync();
    return each;
  }

  /// Whether the rows of `group` were asked for.
  [[nodiscard]] bool wants(const std::string& group) const {
    return groups.empty() || groups.contains(group);
  }

  std::set<std::string> groups;
  Report& report;
  kiln::Device device;
  kiln::Stream stream;
  kiln::DeviceArray<float> x;
  kiln::DeviceArray<float> y;
  kiln::Config config;
  std::filesystem::path folder;
  int caches = 0;
};

void addDeploymentRows(Bench& bench, const Workload& kernels);
void addMemoryHitRows(Bench& bench);
void addCacheSizeRow(Report& report, const std::filesystem::path& folder);
void addGpuArrayRows(Bench& bench);
void addHostArrayRows(Bench& bench);
/// A measurement of building and launching an expression of 10 operations on 1,000 elements.
std::function<double()> smallExpression(Bench& bench);
void addCudaRows(Bench& bench);
void addOpenClRows(Bench& bench);

}  // namespace bench
