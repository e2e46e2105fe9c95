#include "cache/use_notes.hpp"

#include <fcntl.h>

#include <thread>

#include "support/fail.hpp"

namespace kiln::detail {

void UseNotes::add(const Fd& fd, const FileStatus& status, const std::string& path) noexcept {
  constexpr std::uint64_t notedAtOnce = 8;  // A thread costs about as much as these.
  if (time(nullptr) - status.st_mtime <= 1) return;
  if (++count_ <= notedAtOnce) return static_cast<void>(futimens(fd.get(), nullptr));
  const bool isQueued = quietly([&] {
    Lock lock(pending_->mutex);
    pending_->paths.push_back(path);
    if (pending_->paths.size() > 1) return;
    lock.unlock();
    // The pause gathers more, so that few hits have a thread to wake.
    writer_.submit([pending = pending_] {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      pending->write();
    });
  });
  if (!isQueued) flush();
}

void UseNotes::Pending::write() noexcept {
  Lock lock(mutex);
  const std::vector<std::string> due = std::exchange(paths, {});
  lock.unlock();
  for (const std::string& path : due) utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

}  // namespace kiln::detail
