#pragma once

#include <kiln/detail/export.hpp>
#include <kiln/info.hpp>
#include <memory>

namespace kiln {

namespace detail {
struct Access;
struct EventState;
}  // namespace detail

/// A point in a stream's work, set by Stream::record. Copies share it; recording again moves it.
class KILN_API Event {
 public:
  /// No event. Use Device::createEvent.
  Event() = default;

  /// Whether the work before it has finished. True if it was never recorded.
  [[nodiscard]] bool isDone() const;
  /// Waits for the work before it.
  void sync() const;
  /// Waits for both events, and returns the device's time from `start` to this one.
  [[nodiscard]] double secondsSince(const Event& start) const;
  /// The driver's handle of the latest recording, or null. It lasts until the next one.
  [[nodiscard]] NativeHandle native() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::EventState> state_;
};

}  // namespace kiln
