#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace bench {

/// How long `work` takes for each of the `count` things that it does.
template <class F>
double microsecondsEach(std::size_t count, const F& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
             .count() /
         static_cast<double>(count);
}

/// One side of a comparison. Each call of `measure` gives a sample in microseconds.
struct Contender {
  std::string name;
  std::function<double()> measure;
};

/// Prints a row as one line of JSON. The contenders take turns, so that drift hits all alike. With
/// more than one round, a first turn of each is dropped.
void compare(const std::string& title, int rounds, const std::vector<Contender>& contenders);

}  // namespace bench
