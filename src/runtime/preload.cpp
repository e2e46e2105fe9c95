#include "runtime/preload.hpp"

#include "compile/profile.hpp"
#include "runtime/access.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace detail {
namespace {

/// One call's tasks. It keeps neither the device nor its Engine alive.
class Preload : public std::enable_shared_from_this<Preload> {
 public:
  explicit Preload(const std::shared_ptr<DeviceState>& device) : device_(device) {}
  Preload(const Preload&) = delete;
  Preload& operator=(const Preload&) = delete;
  ~Preload() { ended_.set_value(); }

  /// Queues `task` behind all that the program has asked for itself.
  void submit(DeviceState& on, std::function<void(Preload&, DeviceState&)> task) {
    on.services->background.submit(
        [self = shared_from_this(), task = std::move(task)] {
          const auto device = self->device_.lock();
          if (!device) return;
          try {
            device->services->builder.compiles().throwIfCancelled();
            task(*self, *device);
          } catch (const Error& error) {  // The program learns of it if it asks for that kernel.
            device->services->log.info("preloading: {}", error.what());
          }
        },
        TaskPool::Priority::low);
  }

  /// Whether one more module fits. The program's own request for each takes a second place.
  bool takeRoom(const DeviceState& device) {
    return loaded_++ < device.services->config.maxLoaded / 2;
  }

  std::shared_future<void> ended() { return ended_.get_future().share(); }

 private:
  std::weak_ptr<DeviceState> device_;
  std::atomic<std::size_t> loaded_ = 0;
  std::promise<void> ended_;
};

void preloadBuild(Preload& preload, DeviceState& device, const Profile& profile,
                  const Profile::Build& build) {
  // If the folders have moved, the program will name others, and finds the entry on disk.
  const bool asRecorded = Profile::hasFolders(build);
  Plan plan = device.plan(device.services->toolchain(device.backend),
                          asRecorded ? profile.recipe(build) : profile.selfContained(build));
  plan.isEarly = true;
  if (asRecorded && preload.takeRoom(device))
    device.keepLoaded(plan);
  else
    device.services->builder.obtain(plan);
}

void preloadBundled(Preload& preload, DeviceState& device, const Bundle& bundle,
                    const Bundle::Slot& slot) {
  Description stored = bundle.entry(slot).provenance().description;
  // Its headers can be checked only against folders that the program has yet to name.
  if (stored.includeDirs != 0 || stored.sources.empty() || !preload.takeRoom(device)) return;
  Plan plan =
      Builder::planOf(device.services->toolchain(device.backend), device.context->info.target,
                      std::move(stored), device.context->device.get());
  plan.isEarly = true;
  device.keepLoaded(plan);
}

}  // namespace

std::shared_future<void> preloadBundles(const std::shared_ptr<DeviceState>& device,
                                        const BundleSet::Bundles& bundles) {
  const auto preload = std::make_shared<Preload>(device);
  for (const auto& bundle : bundles) {
    preload->submit(*device, [bundle](Preload& self, DeviceState& on) {
      const Context& context = *on.context;
      std::optional<Digest> last;
      for (std::uint64_t i = 0; i < bundle->size(); ++i) {
        const Bundle::Slot slot = bundle->slot(i);
        const Bundle::Target& target = bundle->targetOf(slot);
        if (slot.contentKey == last || target.backend != context.info.backend ||
            !rankTarget(context.device.get(), context.info.target, target.name)) {
          continue;
        }
        last = slot.contentKey;
        self.submit(on, [bundle, slot](Preload& again, DeviceState& same) {
          preloadBundled(again, same, *bundle, slot);
        });
      }
    });
  }
  return preload->ended();
}

std::shared_future<void> preloadFile(const std::shared_ptr<DeviceState>& device,
                                     const std::string& path) {
  if (Bundle::isAt(path)) {
    const auto bundle = std::make_shared<const Bundle>(path);
    device->services->builder.caches().bundles.add(bundle);
    return preloadBundles(device, {bundle});
  }
  const auto profile = std::make_shared<Profile>();
  profile->read(path);
  const auto preload = std::make_shared<Preload>(device);
  for (const Profile::Build& build : profile->builds()) {
    if (build.recipe.backend != device->context->info.backend) continue;
    preload->submit(*device, [profile, &build](Preload& self, DeviceState& on) {
      preloadBuild(self, on, *profile, build);
    });
  }
  return preload->ended();
}

void preloadFromSettings(const std::shared_ptr<DeviceState>& device) {
  Services& services = *device->services;
  for (const auto& path : services.config.preload) {
    // A profile that the program keeps up itself is not there on the first run.
    if (const auto status = statusOf(path);
        path == services.config.record && (!status || status->st_size == 0))
      continue;
    if (const auto started = attempt([&] { preloadFile(device, path); }); !started) {
      services.log.warnOnce(path, "KILN_PRELOAD: {}", started.status().message());
    }
  }
}

}  // namespace detail

std::shared_future<void> Device::preload(const std::filesystem::path& file) const {
  detail::Access::state(*this, "Device");
  return detail::preloadFile(state_, file);
}

std::shared_future<void> Device::preload() const {
  auto& caches = detail::Access::state(*this, "Device").services->builder.caches();
  return detail::preloadBundles(state_, *caches.bundles.all());
}

}  // namespace kiln
