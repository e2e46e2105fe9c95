// Kiln inside a library that owns its OpenCL context, queue and buffers.

#include <iostream>
#include <kiln/opencl.hpp>
#include <vector>

#include "kernels/saxpy.hpp"

int main() try {
  constexpr int n = 1024;
  const cl::Context context(CL_DEVICE_TYPE_DEFAULT);
  cl::CommandQueue queue(context);
  std::vector<int> values(n, 7);
  const cl::Buffer x(context, values.begin(), values.end(), true);
  const cl::Buffer y(context, values.begin(), values.end(), false);

  kiln::Engine engine;
  kiln::Device device = kiln::opencl::adopt(engine, context);
  kiln::opencl::Kernel saxpy =
      device.getKernel("saxpy", {kernels::saxpy}, {},
                       {kiln::define("T", kiln::type<int>), kiln::define("ITEMS", 1)});
  saxpy(cl::EnqueueArgs(queue, cl::NDRange(n)), y, x, 2, n);

  cl::copy(queue, y, values.begin(), values.end());
  std::cout << "y[0] = " << values[0] << '\n';
  return values == std::vector(n, 21) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
