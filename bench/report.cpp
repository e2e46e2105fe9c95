#include "report.hpp"

#include <fmt/format.h>

namespace bench {

void compare(const std::string& title, int rounds, const std::vector<Contender>& contenders) {
  std::vector<std::vector<double>> samples(contenders.size());
  for (int round = rounds > 1 ? -1 : 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      const double sample = contenders[i].measure();
      if (round >= 0) samples[i].push_back(sample);
    }
  }
  std::vector<std::string> fields(contenders.size());
  for (std::size_t i = 0; i < contenders.size(); ++i)
    fields[i] = fmt::format(R"("{}": [{}])", contenders[i].name, fmt::join(samples[i], ", "));
  fmt::print("{{\"title\": \"{}\", \"samples\": {{{}}}}}\n", title, fmt::join(fields, ", "));
}

}  // namespace bench
