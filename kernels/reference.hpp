#pragma once

// Plain C++ versions of the kernels in this folder, which the demo and the tests check them
// against.

#include <algorithm>
#include <deque>
#include <vector>

#include "kernels/operations.hpp"

namespace reference {

using operations::Size;

template <class T>
std::vector<T> transpose(const std::vector<T>& in, Size size) {
  std::vector<T> out;
  out.reserve(in.size());
  for (int x = 0; x < size.width; ++x) {
    for (int y = 0; y < size.height; ++y) out.push_back(in[y * size.width + x]);
  }
  return out;
}

template <class T, class F>
std::vector<double> convolve(const std::vector<T>& in, Size size, const std::vector<F>& filter,
                             int radius) {
  std::vector<double> out(in.size());
  std::size_t tap = 0;
  for (int dy = -radius; dy <= radius; ++dy) {
    for (int dx = -radius; dx <= radius; ++dx, ++tap) {
      for (int at = 0; at < std::ssize(in); ++at) {
        const int x = std::clamp(at % size.width - dx, 0, size.width - 1);
        const int y = std::clamp(at / size.width - dy, 0, size.height - 1);
        out[at] += static_cast<double>(filter[tap]) * in[y * size.width + x];
      }
    }
  }
  return out;
}

template <class T>
std::vector<unsigned char> floodFill(const std::vector<T>& image, Size size, int seed, T low,
                                     T high) {
  std::vector<unsigned char> filled(image.size());
  filled[seed] = 1;
  for (std::deque<int> edge{seed}; !edge.empty(); edge.pop_front()) {
    for (const auto& [dx, dy] : {std::pair{1, 0}, {-1, 0}, {0, 1}, {0, -1}}) {
      const int x = edge.front() % size.width + dx;
      const int y = edge.front() / size.width + dy;
      if (x < 0 || y < 0 || x == size.width || y == size.height) continue;
      const int at = y * size.width + x;
      if (filled[at] != 0 || image[at] < low || image[at] > high) continue;
      filled[at] = 1;
      edge.push_back(at);
    }
  }
  return filled;
}

}  // namespace reference
