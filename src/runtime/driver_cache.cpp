#include "runtime/driver_cache.hpp"

#include "support/fail.hpp"

namespace kiln::detail {
namespace {

class DiskDriverCache final : public backend::DriverCache {
 public:
  DiskDriverCache(const std::shared_ptr<Services>& services, const DeviceInfo& device)
      : services_(services) {
    base_.backend = device.backend;
    base_.target = device.name;
    base_.compiler = device.platform;
    base_.names = {"the driver's own code"};
  }

  std::optional<std::string> find(const std::string& name) override {
    std::optional<std::string> bytes;
    if (const auto services = services_.lock()) {
      services->builder.caches().disk.find(describe(name).key(), [&](const Entry& entry) {
        return quietly([&] { bytes = entry.binary().code; });
      });
    }
    return bytes;
  }

  void store(const std::string& name, const std::string& bytes) override {
    if (const auto services = services_.lock()) {
      quietly([&] {
        services->builder.caches().disk.store(
            Entry({bytes, "bin", {}}, {}, {describe(name), {}, {}}));
      });
    }
  }

 private:
  [[nodiscard]] Description describe(const std::string& name) const {
    Description description = base_;
    description.options = {name};
    return description;
  }

  std::weak_ptr<Services> services_;
  Description base_;
};

}  // namespace

std::shared_ptr<backend::DriverCache> makeDriverCache(const std::shared_ptr<Services>& services,
                                                      const DeviceInfo& device) {
  return std::make_shared<DiskDriverCache>(services, device);
}

}  // namespace kiln::detail
