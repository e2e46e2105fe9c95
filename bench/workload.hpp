#pragma once

#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

/// The kernels that run.py wrote to `file`. Each is `k(float* y, const float* x, float a)`, for one
/// block of 32 threads.
inline std::vector<std::string> readWorkload(const std::string& file) {
  std::vector<std::string> kernels;
  std::ifstream in(file);
  for (std::string text; std::getline(in, text, '\f');) kernels.push_back(text);
  if (kernels.empty()) throw std::runtime_error(file + " has no kernels");
  return kernels;
}

}  // namespace bench
