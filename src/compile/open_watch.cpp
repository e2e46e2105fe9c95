#include "compile/open_watch.hpp"

#include <atomic>
#include <mutex>

#include "support/files.hpp"

namespace kiln::detail {
namespace {

std::atomic<bool> enabled = false;
std::mutex mutex;
OpenWatch* current = nullptr;

}  // namespace

OpenWatch::OpenWatch() {
  if (!works()) return;
  const std::lock_guard lock(mutex);
  current = this;
}

OpenWatch::~OpenWatch() {
  if (!works()) return;
  const std::lock_guard lock(mutex);
  current = nullptr;
}

bool OpenWatch::works() noexcept { return enabled; }
void OpenWatch::enable() noexcept { enabled = true; }

std::vector<backend::FileUse> OpenWatch::files() const {
  const std::lock_guard lock(mutex);
  return files_;
}

// If this cannot allocate, the worker ends: that is better than a list with a gap.
void OpenWatch::report(const char* path, bool found) noexcept {
  if (!works()) return;
  const std::lock_guard lock(mutex);
  if (current == nullptr) return;
  using Kind = backend::FileUse::Kind;
  current->files_.push_back({path, found && isRegularFile(path) ? Kind::read : Kind::absent});
}

}  // namespace kiln::detail
