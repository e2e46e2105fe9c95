#pragma once

#include <functional>
#include <optional>
#include <string>

#include "support/files.hpp"
#include "support/process.hpp"

namespace kiln::detail {

/// The worker program: `setting` if that is not empty, else the one beside the library, whether in
/// the build tree or installed. Throws `unavailable` if there is none.
std::string findWorkerProgram(const std::string& setting);

/// One running worker. Destroying it kills it.
class Worker {
 public:
  /// Called now and then while waiting. It throws to give up.
  using Watchdog = std::function<void()>;

  /// Starts `program` and waits for its greeting. Throws `unavailable` if that fails.
  Worker(const std::string& program, const Watchdog& watchdog);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Sends `request` and returns the reply, or nothing if the worker died.
  std::optional<std::string> call(std::string_view request, const Watchdog& watchdog);
  /// How a dead worker ended, and the last of what it printed.
  std::pair<std::string, std::string> autopsy();
  /// Starts its end without waiting, so that many can end at once.
  void kill() noexcept { process_->kill(); }

 private:
  [[nodiscard]] std::function<void(short)> awaiter(const Watchdog& watchdog) const;

  Fd socket_;
  Fd output_;
  std::optional<Process> process_;
  std::string scratch_;
};

}  // namespace kiln::detail
