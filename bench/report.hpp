#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace bench {

/// Repeated measurements of one thing, in microseconds.
using Samples = std::vector<double>;

/// How long `work` takes for each of the `count` things that it does.
template <class F>
double microsecondsEach(std::size_t count, const F& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
             .count() /
         static_cast<double>(count);
}

class Report {
 public:
  /// Starts the rows of a device.
  void begin(const std::string& device);
  /// Prints a row. `baseline` may be empty.
  void add(const std::string& measure, Samples kiln, Samples baseline = {});

  /// Takes turns between the two, so that drift hits both alike, and drops the first turn of each.
  template <class K, class B>
  void compare(const std::string& measure, int rounds, const K& kiln, const B& baseline) {
    Samples ours;
    Samples theirs;
    for (int round = 0; round <= rounds; ++round) {
      theirs.push_back(baseline());
      ours.push_back(kiln());
    }
    add(measure, {ours.begin() + 1, ours.end()}, {theirs.begin() + 1, theirs.end()});
  }

  [[nodiscard]] std::string json() const { return "[\n" + rows_ + "\n]\n"; }

 private:
  std::string device_;
  std::string rows_;
};

}  // namespace bench
