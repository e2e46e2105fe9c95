#include "report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

namespace bench {
namespace {

struct Summary {
  double median = 0;
  double spread = 0;  // Half the distance between the quartiles, as a part of the median.
  std::size_t count = 0;

  explicit Summary(Samples& samples) : count(samples.size()) {
    if (samples.empty()) return;
    std::ranges::sort(samples);
    median = samples[count / 2];
    spread = (samples[count * 3 / 4] - samples[count / 4]) / 2 / median;
  }

  [[nodiscard]] std::string text() const {
    if (count == 0) return "";
    const std::string time =
        median < 1000 ? fmt::format("{:.4g} us", median) : fmt::format("{:.4g} ms", median / 1000);
    return count == 1 ? time + "     " : fmt::format("{} ±{:2.0f}%", time, 100 * spread);
  }
  [[nodiscard]] std::string json() const {
    return count == 0 ? "null"
                      : fmt::format(R"({{"microseconds": {}, "spread": {}, "samples": {}}})",
                                    median, spread, count);
  }
};

}  // namespace

void Report::begin(const std::string& device) {
  device_ = device;
  std::erase_if(device_, [](char c) { return c == '"' || c == '\\'; });
  fmt::print("\n{:<58}{:>17}{:>17}  {}\n", device, "Kiln", "baseline", "Kiln takes");
}

void Report::add(const std::string& measure, Samples kiln, Samples baseline) {
  const Summary ours(kiln);
  const Summary theirs(baseline);
  const double ratio = theirs.count != 0 ? ours.median / theirs.median : 0;
  const std::string verdict = ratio == 0    ? ""
                              : ratio < 0.5 ? fmt::format("1/{:.1f}", 1 / ratio)
                                            : fmt::format("{:.3f}x", ratio);
  fmt::print("  {:<56}{:>17}{:>17}  {}\n", measure, ours.text(), theirs.text(), verdict);
  static_cast<void>(std::fflush(stdout));
  rows_ += fmt::format(
      R"({}  {{"device": "{}", "measure": "{}", "kiln": {}, "baseline": {}, "ratio": {}}})",
      rows_.empty() ? "" : ",\n", device_, measure, ours.json(), theirs.json(),
      ratio == 0 ? "null" : fmt::format("{}", ratio));
}

}  // namespace bench
