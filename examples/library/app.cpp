#include <iostream>
#include <vector>

#include "tiny.hpp"

int main() try {
  const cl::Context context(CL_DEVICE_TYPE_DEFAULT);
  cl::CommandQueue queue(context);
  std::vector<float> values{1, 2, 3};
  const cl::Buffer y(context, values.begin(), values.end(), false);

  const Tiny tiny(context);
  tiny.scale(queue, y, values.size(), 2.5F);
  cl::copy(queue, y, values.begin(), values.end());
  std::cout << tiny.report() << '\n';
  return values == std::vector<float>{2.5, 5, 7.5} ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
