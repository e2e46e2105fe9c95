#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "cache/entry.hpp"
#include "support/hasher.hpp"
#include "support/process_life.hpp"
#include "support/single_flight.hpp"

namespace kiln::detail {

/// The folders against which a build's dependencies are named.
struct IncludeRoots {
  std::span<const std::string> recipe;
  std::span<const std::string> compiler;
};

/// Decides whether the files that an entry depends on are still what they were. It reads each file
/// once, and judges each distinct list of files once, until forget() is called.
class HeaderTracker {
 public:
  enum class Strictness {
    exact,           ///< Every file must be as it was.
    anyCompiler,     ///< The compiler may be another: to choose among a bundle's builds.
    missingAllowed,  ///< A file may also be gone: for bundles.
  };

  /// Says which file differs, or nothing if `entry` is current.
  std::optional<std::string> findChange(const Entry& entry, IncludeRoots roots,
                                        Strictness strictness = Strictness::exact);

  /// The dependencies of a compile that began at `start`. If they cannot be known for certain, it
  /// says why in `output.untracked`.
  std::vector<Dependency> record(const backend::Recipe& recipe, backend::Output& output,
                                 IncludeRoots roots, std::chrono::system_clock::time_point start);

  /// Makes the next checks read the files again.
  void forget();

 private:
  using Verdict = std::optional<std::string>;
  using Contents = std::optional<Digest>;  // Nothing for an absent file.

  Verdict judge(const Entry& entry, IncludeRoots roots, Strictness strictness);
  std::optional<std::string> findReplacement(const Dependency& gone, IncludeRoots roots,
                                             const std::vector<Dependency>& all);
  Contents recall(const std::string& path, bool isProgram);

  Mutex mutex_;
  std::uint64_t epoch_ = 0;  // Goes up when what is known is dropped, so that late answers are too.
  std::unordered_map<std::string, Contents> files_;
  std::unordered_map<Digest, Verdict> verdicts_;
  SingleFlight<Verdict> judging_;
};

}  // namespace kiln::detail
