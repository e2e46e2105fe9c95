#include <kiln/config.hpp>

#include "support/environment.hpp"
#include "support/settings.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

using namespace detail;

// An empty variable means the default, as an unset one does.
template <class Field, class Parser>
void readSetting(Field& field, const char* setting, const Parser& parse) {
  const std::string text = environment(setting);
  if (!trim(text).empty()) field = static_cast<Field>(parse(setting, text));
}

auto countUpTo(std::uint64_t most) {
  return [most](const char* setting, std::string_view text) {
    return parseCount(setting, text, most);
  };
}

std::string parseWord(const char* /*setting*/, std::string_view text) {
  return std::string(trim(text));
}

std::filesystem::path defaultCacheDir() {
  // The XDG specification says to ignore a relative path.
  if (const std::string xdg = environment("XDG_CACHE_HOME"); xdg.starts_with('/')) {
    return std::filesystem::path(xdg) / "kiln";
  }
  const std::string home = environment("HOME");
  return home.empty() ? std::filesystem::path() : std::filesystem::path(home) / ".cache" / "kiln";
}

}  // namespace

Config::Config() : cacheDir(defaultCacheDir()), jobs(usableCores()) {
  readSetting(cacheDir, "KILN_CACHE_DIR", parsePath);
  readSetting(cacheMode, "KILN_CACHE", parseCacheMode);
  readSetting(cacheMaxSize, "KILN_CACHE_MAX_SIZE", parseSize);
  readSetting(cacheShared, "KILN_CACHE_SHARED", parseSwitch);
  readSetting(lockTimeout, "KILN_LOCK_TIMEOUT", parseDuration);
  readSetting(maxLoaded, "KILN_MAX_LOADED", countUpTo(1U << 30U));
  readSetting(compile, "KILN_COMPILE", parseSwitch);
  readSetting(compileTimeout, "KILN_COMPILE_TIMEOUT", parseDuration);
  readSetting(jobs, "KILN_JOBS", countUpTo(4096));
  readSetting(worker, "KILN_WORKER", parsePath);
  readSetting(nvrtc, "KILN_NVRTC", parsePath);
  readSetting(hostCompiler, "KILN_HOST_COMPILER", parsePath);
  readSetting(device, "KILN_DEVICE", parseWord);
  readSetting(logLevel, "KILN_LOG", parseLogLevel);
  readSetting(dumpDir, "KILN_DUMP_DIR", parsePath);
  readSetting(traceFile, "KILN_TRACE", parsePath);
}

}  // namespace kiln
