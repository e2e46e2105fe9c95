#include "runtime/services.hpp"

#include <algorithm>

#include "runtime/built_in_backends.hpp"
#include "support/fail.hpp"
#include "support/settings.hpp"

namespace kiln::detail {
namespace {

Config checked(Config config) {
  const auto requirePositive = [](bool positive, std::string_view field) {
    if (!positive) fail(ErrorCode::invalidArgument, "Config::{} must be above 0", field);
  };
  requirePositive(config.jobs > 0, "jobs");
  requirePositive(config.maxLoaded > 0, "maxLoaded");
  requirePositive(config.cacheMaxSize > 0, "cacheMaxSize");
  requirePositive(config.compileTimeout.count() > 0, "compileTimeout");
  requirePositive(config.remoteTimeout.count() > 0, "remoteTimeout");
  // So that a deadline cannot overflow when a caller means "never".
  constexpr std::chrono::milliseconds year = std::chrono::hours(24 * 365);
  config.compileTimeout = std::min(config.compileTimeout, year);
  config.lockTimeout = std::min(config.lockTimeout, year);
  config.remoteTimeout = std::min(config.remoteTimeout, year);
  config.remoteExpiry = std::clamp(config.remoteExpiry, {}, 100 * year);
  for (auto& path : config.preload)
    path = absolutePath(path.native());  // Devices are opened later.
  if (!config.record.empty()) config.record = absolutePath(config.record.native());
  config.cacheDir = parsePath("Config::cacheDir", config.cacheDir.native());
  return config;
}

}  // namespace

Services::Services(Config settings) : config(checked(std::move(settings))) {}

std::shared_ptr<const Toolchain> Services::toolchain(
    const std::shared_ptr<backend::Backend>& backend) {
  const Lock lock(mutex_);
  std::shared_ptr<const Toolchain>& known = toolchains_[backend];
  if (!known) {
    known = std::make_shared<const Toolchain>(*backend, config,
                                              std::ranges::count(builtInBackends(), backend) != 0);
  }
  return known;
}

void Services::refresh() {
  builder.refresh();
  const Lock lock(mutex_);
  toolchains_.clear();
}

void Services::stopBackgroundWork() noexcept {
  quietly([&] {
    builder.compiles().setCancelled(true);
    background.cancel();
    background.drain(std::chrono::seconds(10));
    builder.compiles().setCancelled(false);
    builder.compiles().stopIdleWorkers();
    builder.caches().remote.flush();
  });
}

Stats Services::stats() const {
  Stats result = builder.stats();
  result.memoryHits += memoryHits.total();
  result.evictions = evictions;
  return result;
}

}  // namespace kiln::detail
