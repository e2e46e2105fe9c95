#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/scratch.hpp"

namespace test {

/// Changes to the environment. An empty value removes the variable.
using Environment = std::map<std::string, std::string>;

struct Ended {
  int status = 0;  ///< 128 and the signal, if one ended it.
  std::string out;
  std::string err;
};

/// A running program, killed with this object. It inherits no KILN_ variable.
class Child {
 public:
  Child(std::vector<std::string> arguments, const Environment& environment);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Throws if it runs for minutes.
  Ended wait();
  /// Its result, if it has ended.
  std::optional<Ended> poll();
  void signal(int number) const;
  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  Scratch output_;
  pid_t pid_ = 0;
  std::optional<Ended> ended_;
};

inline Ended run(std::vector<std::string> arguments, const Environment& environment = {}) {
  return Child(std::move(arguments), environment).wait();
}

/// A file of the build, by its path from the folder of this program.
std::string built(const std::string& name);
/// The live or unreaped children of `parent`.
std::vector<pid_t> childrenOf(pid_t parent);
/// Whether `pid` runs, and is no zombie.
bool isRunning(pid_t pid);
/// Polls `condition` until it holds. False if it still does not after a minute.
bool eventually(const std::function<bool()>& condition);

}  // namespace test
