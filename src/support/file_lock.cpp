#include "support/file_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "support/process_life.hpp"

namespace kiln::detail {

using namespace std::chrono_literals;

FileLock::FileLock(std::string path, mode_t mode, Keep keep, std::chrono::milliseconds patience)
    : path_(std::move(path)), keep_(keep), generation_(forkGeneration()) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  // Polling, because flock has no time-out short of a signal.
  for (auto pause = 50us;; pause = std::min<std::chrono::microseconds>(pause * 2, 5ms)) {
    state_ = tryOnce(mode);
    if (state_ != State::busy || std::chrono::steady_clock::now() >= deadline) return;
    std::this_thread::sleep_for(pause);
  }
}

FileLock::State FileLock::tryOnce(mode_t mode) {
  fd_ = Fd::open(path_, O_RDWR | O_CREAT | O_NOFOLLOW, mode);
  if (!fd_) return State::unavailable;
  if (flock(fd_.get(), LOCK_EX | LOCK_NB) != 0) {
    return errno == EWOULDBLOCK ? State::busy : State::unavailable;
  }
  FileStatus mine{};
  if (fstat(fd_.get(), &mine) != 0) return State::unavailable;
  if ((mode & S_IWGRP) != 0 && (mode & S_IWOTH) == 0) fchmod(fd_.get(), mode);
  // The last holder may have removed the file between the open and the lock.
  const auto named = statusOf(path_);
  if (!named) return errno == ENOENT ? State::busy : State::unavailable;
  return named->st_ino == mine.st_ino ? State::held : State::busy;
}

FileLock& FileLock::operator=(FileLock&& other) noexcept {
  unlock();
  path_ = std::move(other.path_);
  keep_ = other.keep_;
  fd_ = std::move(other.fd_);
  state_ = other.state_;
  generation_ = other.generation_;
  return *this;
}

FileLock::~FileLock() { unlock(); }

void FileLock::unlock() noexcept {
  if (!fd_ || state_ == State::busy || generation_ != forkGeneration()) return;
  if (keep_ == Keep::nothing) unlink(path_.c_str());
  flock(fd_.get(), LOCK_UN);  // Closing is not enough: a forked child shares the descriptor.
}

}  // namespace kiln::detail
