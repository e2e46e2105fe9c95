#include <kiln/config.hpp>

#include "support/environment.hpp"
#include "support/settings.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

using namespace detail;

// An empty variable means the default, as an unset one does.
template <class Field, class Parser>
void read(Field& field, const char* setting, const Parser& parse) {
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
  read(cacheDir, "KILN_CACHE_DIR", parsePath);
  read(cacheMode, "KILN_CACHE", parseCacheMode);
  read(cacheMaxSize, "KILN_CACHE_MAX_SIZE", parseSize);
  read(cacheShared, "KILN_CACHE_SHARED", parseSwitch);
  read(lockTimeout, "KILN_LOCK_TIMEOUT", parseDuration);
  read(maxLoaded, "KILN_MAX_LOADED", countUpTo(1U << 30U));
  read(compile, "KILN_COMPILE", parseSwitch);
  read(compileTimeout, "KILN_COMPILE_TIMEOUT", parseDuration);
  read(jobs, "KILN_JOBS", countUpTo(4096));
  read(worker, "KILN_WORKER", parsePath);
  read(nvrtc, "KILN_NVRTC", parsePath);
  read(hostCompiler, "KILN_HOST_COMPILER", parsePath);
  read(device, "KILN_DEVICE", parseWord);
  read(logLevel, "KILN_LOG", parseLogLevel);
  read(dumpDir, "KILN_DUMP_DIR", parsePath);
  read(traceFile, "KILN_TRACE", parsePath);
}

}  // namespace kiln
