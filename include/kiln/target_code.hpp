#pragma once

#include <kiln/backend/compiler.hpp>
#include <kiln/info.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace kiln {

namespace backend {
class DriverCache;
}

/// The code of one build, for a program that loads it by itself, as with Level Zero or SYCL.
/// Engine::getCode makes it. Any thread may use it.
class KILN_API TargetCode {
 public:
  /// How it was obtained.
  [[nodiscard]] const BuildInfo& buildInfo() const noexcept { return build_; }
  /// Its bytes, their format, and each kernel's symbol and parameters.
  [[nodiscard]] const backend::Binary& binary() const noexcept { return binary_; }
  /// What the bytes call the kernel `name`. Throws `notFound` if there is none.
  [[nodiscard]] const std::string& symbolOf(std::string_view name) const;

  /// What storeDriverBinary() was given for this very code and `driver`, if the disk cache still
  /// has it.
  [[nodiscard]] std::optional<std::string> findDriverBinary(std::string_view driver) const;
  /// Keeps in the disk cache the `bytes` that a driver has made of this code. `driver` must name
  /// all else that they depend on: the model of device, the driver's version, and its options. Like
  /// any cache, it may drop them, and it does nothing once the Engine is gone.
  void storeDriverBinary(std::string_view driver, const std::string& bytes) const;

 private:
  friend class Engine;
  TargetCode() = default;
  [[nodiscard]] std::string recordName(std::string_view driver) const;

  BuildInfo build_;
  backend::Binary binary_;
  std::string sourceLabel_;
  std::shared_ptr<backend::DriverCache> cache_;
};

}  // namespace kiln
