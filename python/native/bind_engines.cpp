#include "bindings.hpp"
#include "device/access.hpp"
#include "device_in_use.hpp"
#include "engine/engine_state.hpp"
#include "waits.hpp"

namespace kiln::python {
namespace {

/// Shared, since a compile that Ctrl-C has left behind still uses it.
struct EngineObject {
  std::shared_ptr<Engine> engine;

  EngineObject(const std::vector<std::pair<std::string, nb::bytes>>& settings,
               const std::vector<std::filesystem::path>& wheelFolders,
               std::optional<int> logLevel) {
    Config config;
    if (logLevel) config.logLevel = static_cast<LogLevel>(*logLevel);
    config.logSink = keepLog;
    for (const auto& [name, value] : settings) config.set(name, textIn(value));
    config.nvrtcFolders.insert(config.nvrtcFolders.end(), wheelFolders.begin(), wheelFolders.end());
    engine = withoutLock([&] { return std::make_shared<Engine>(std::move(config)); });
  }
  EngineObject(const EngineObject&) = delete;
  EngineObject& operator=(const EngineObject&) = delete;
  ~EngineObject() {
    const Unlocked unlocked;
    engine.reset();
  }
};

void bindRecords(nb::module_& module) {
  nb::class_<Stats>(module, "Stats")
      .def_ro("compiles", &Stats::compiles)
      .def_ro("failed_compiles", &Stats::failedCompiles)
      .def_ro("memory_hits", &Stats::memoryHits)
      .def_ro("disk_hits", &Stats::diskHits)
      .def_ro("bundle_hits", &Stats::bundleHits)
      .def_ro("remote_hits", &Stats::remoteHits)
      .def_ro("evictions", &Stats::evictions)
      .def_ro("workers_started", &Stats::workersStarted)
      .def_ro("guesses", &Stats::guesses)
      .def_ro("used_guesses", &Stats::usedGuesses);
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_ro("id", &DeviceInfo::id)
      .def_ro("backend", &DeviceInfo::backend)
      .def_ro("name", &DeviceInfo::name)
      .def_ro("target", &DeviceInfo::target)
      .def_ro("is_gpu", &DeviceInfo::isGpu)
      .def_ro("has_double", &DeviceInfo::hasDouble)
      .def_ro("memory_bytes", &DeviceInfo::memoryBytes)
      .def_ro("max_shared_bytes", &DeviceInfo::maxSharedBytes)
      .def_ro("compute_units", &DeviceInfo::computeUnits)
      .def_ro("max_block_threads", &DeviceInfo::maxBlockThreads);
}

}  // namespace

void bindEngines(nb::module_& module) {
  using Path = std::filesystem::path;
  bindRecords(module);
  nb::class_<EngineObject>(module, "Engine")
      .def(nb::init<const std::vector<std::pair<std::string, nb::bytes>>&, const std::vector<Path>&,
                    std::optional<int>>())
      .def_prop_ro(
          "log_level",
          [](const EngineObject& self) { return static_cast<int>(self.engine->config().logLevel); })
      .def("set_log_level",
           [](const EngineObject& self, int level) {
             detail::Access::state(*self.engine, "Engine")
                 .services->log.setLevel(static_cast<LogLevel>(level));
           })
      .def("open",
           [](const EngineObject& self, const std::optional<std::string>& id) {
             return std::make_shared<DeviceInUse>(withoutLock(
                 [&] { return id ? self.engine->device(*id) : self.engine->defaultDevice(); }));
           })
      .def("devices",
           [](const EngineObject& self) {
             return withoutLock([&] { return self.engine->devices(); });
           })
      .def("stats",
           [](const EngineObject& self) {
             return withoutLock([&] { return self.engine->stats(); });
           })
      .def("add_bundle_file",
           [](const EngineObject& self, const Path& file) {
             withoutLock([&] { self.engine->addBundle(file); });
           })
      .def("add_bundle",
           [](const EngineObject& self, const nb::bytes& bundle) {
             const auto bytes = std::as_bytes(std::span(textIn(bundle)));
             withoutLock([&] { self.engine->addBundle(std::vector(bytes.begin(), bytes.end())); });
           })
      .def("export_bundle",
           [](const EngineObject& self) {
             const auto bundle = withoutLock([&] { return self.engine->exportBundle(); });
             return nb::bytes(bundle.data(), bundle.size());
           })
      .def("compile", [](const EngineObject& self, const std::string& target,
                         const KernelRequest& build, const std::vector<std::string>& names) {
        return interruptibly([=, engine = self.engine] {
          const BuildInfo info = engine->compile(target, build.sources, names, build.options);
          return std::pair(static_cast<int>(info.origin), info.log);
        });
      });
}

}  // namespace kiln::python
