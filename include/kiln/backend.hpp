#pragma once

/// @file
/// All that a backend needs. It gets the caches, argument checks, pooled memory and graphs from the
/// engine. What it does not override reports "not supported on NAME".

#include <kiln/backend/compiler.hpp>
#include <kiln/backend/device.hpp>
#include <kiln/config.hpp>
#include <kiln/error.hpp>
#include <memory>
#include <string>
#include <vector>

namespace kiln::backend {

/// A compiler and its devices. Give it to Engine::addBackend. Its compiles run in the caller's
/// process, on background threads when prefetched.
class KILN_API Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// The first part of its devices' ids, such as `cuda`: letters, digits, `-` and `_`.
  [[nodiscard]] virtual std::string name() const = 0;
  /// Its compiler. This should open nothing: a warm run never compiles.
  [[nodiscard]] virtual std::unique_ptr<Compiler> createCompiler(const Config& config) const = 0;
  /// Its devices. Throws an Error that says why if its driver is unavailable.
  [[nodiscard]] virtual std::vector<DeviceInfo> devices() const = 0;
  /// The devices that it found and cannot use, each with the reason.
  [[nodiscard]] virtual std::string leftOut() const { return {}; }
  /// Opens the device at `index` in devices().
  [[nodiscard]] virtual std::unique_ptr<Device> open(std::size_t index) const = 0;
};

}  // namespace kiln::backend
