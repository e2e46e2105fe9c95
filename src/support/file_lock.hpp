#pragma once

#include <chrono>
#include <string>

#include "support/files.hpp"

namespace kiln::detail {

/// An advisory lock on a file. It dies with its process. Locks only ever save work, so a file
/// system that has none is an outcome here and no error.
class FileLock {
 public:
  enum class State {
    busy,         ///< Someone else holds it.
    held,         ///< This object holds it.
    unavailable,  ///< It cannot be had by anyone: go on without it.
  };
  enum class Keep {
    file,     ///< The file has contents, and stays.
    nothing,  ///< The file is only a lock, and goes with it.
  };

  FileLock() = default;
  /// Tries to lock `path`, which it creates with `mode`, for at most `patience`.
  FileLock(std::string path, mode_t mode, Keep keep, std::chrono::milliseconds patience = {});
  FileLock(FileLock&&) noexcept = default;
  FileLock& operator=(FileLock&& other) noexcept;
  ~FileLock();

  [[nodiscard]] State state() const noexcept { return state_; }
  /// The file, open for reading and writing whether or not it could be locked.
  [[nodiscard]] const Fd& fd() const noexcept { return fd_; }

 private:
  State tryOnce(mode_t mode);
  void unlock() noexcept;

  std::string path_;
  Keep keep_ = Keep::file;
  Fd fd_;
  State state_ = State::unavailable;
  unsigned generation_ = 0;
};

}  // namespace kiln::detail
