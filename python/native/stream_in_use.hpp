#pragma once

#include <algorithm>
#include <kiln/engine.hpp>
#include <unordered_map>

#include "package.hpp"

namespace kiln::python {

/// A stream, and the Python objects whose memory its queued launches use.
///
/// A launch records no event for the objects that it holds. One is recorded for all that is
/// held a few milliseconds later, and the objects are dropped once that is done.
class StreamInUse : public std::enable_shared_from_this<StreamInUse> {
 public:
  StreamInUse(Stream queue, bool adopted) : stream(std::move(queue)), isShared(adopted) {}
  StreamInUse(const StreamInUse&) = delete;
  StreamInUse& operator=(const StreamInUse&) = delete;
  ~StreamInUse();

  /// Keeps `object` alive until the work queued so far has ended. It waits for that work if the
  /// program has meanwhile let go of much memory that only this still holds. Work that is captured
  /// in a graph holds nothing.
  void hold(nb::handle object, std::size_t bytes);
  /// The same if `object` is held already, which the result says.
  bool holdLonger(nb::handle object);
  /// Waits until no launch is waiting for a deferred kernel. Ctrl-C ends the wait.
  void awaitBuilds();
  /// Waits for the stream, and drops what it held.
  void sync();
  /// Holds this stream's later work back until the work now queued on `other` is done.
  void follow(StreamInUse& other);
  [[nodiscard]] bool isCapturing() const;
  /// Keeps `object`, which stands for the driver's stream and may own it, among the latest few.
  void addOwner(nb::handle object);
  [[nodiscard]] bool isOwnedBy(nb::handle object) const noexcept {
    return std::ranges::any_of(owners_, [&](const nb::object& owner) { return owner.is(object); });
  }

  /// Drops what finished launches have used, if that has become due. Launches call it.
  static void collectIfDue() noexcept;
  /// Waits for the streams of `device`, and drops what they held.
  static void syncAll(const Device& device);
  /// Waits for all that is held. From now on, hold() waits too.
  static void finishAtExit();
  /// Drops all that is held, whose launches only the parent process runs.
  static void forgetAfterFork();

  Stream stream;
  bool isShared;  ///< Whether others have its handle, and so queue work that Kiln does not see.

 private:
  struct Held {
    nb::object object;
    std::size_t bytes = 0;
    std::uint64_t number = 0;  // That of the latest hold() for it.
  };

  static void collect() noexcept;
  [[nodiscard]] bool holdsTooMuchAlone();
  void awaitHeld();
  void dropFinished();
  void dropUpTo(std::uint64_t number);

  std::vector<nb::object> owners_;
  std::unordered_map<PyObject*, Held> held_;
  std::uint64_t holds_ = 0;
  std::size_t heldBytes_ = 0;
  std::size_t bytesAtLastCount_ = 0;
  std::optional<Event> mark_;  // It follows the launches of the first `marked_` holds.
  std::uint64_t marked_ = 0;
};

}  // namespace kiln::python
