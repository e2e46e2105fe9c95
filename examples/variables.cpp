// A module's variables, and a kernel whose calls the C++ compiler checks. For CUDA or the host.

#include <iostream>
#include <kiln/kiln.hpp>
#include <vector>

int main(int argc, char** argv) try {
  kiln::Engine engine;
  kiln::Device device = engine.device(argc > 1 ? argv[1] : "host");
  kiln::Stream stream = device.createStream();
  auto y = device.allocate<float>(2), weights = device.allocate<float>(2);
  stream.copy(std::vector{10.0F, 20.0F}, weights);

  const kiln::Source source{"weigh.cu", R"(
    #include <kiln/portable.h>
    KILN_CONSTANT float weights[2];
    KILN_KERNEL void weigh(float* y, float a) { y[kiln_local_id(0)] = a * weights[kiln_local_id(0)] + BIAS; })"};
  kiln::Kernel weigh =
      device.getKernel("weigh", {source}, {}, {kiln::define("BIAS", 0.5F)}).on(stream);
  weigh.copyToReadOnly(weigh.getDevPtr("weights"), weights, weights.sizeBytes());

  kiln::TypedKernel<float*, float> typed = weigh;  // Checks the signature, once.
  typed({stream, 1, 2}, y, 2.0F);

  std::vector<float> result(2);
  stream.copy(y, result);
  std::cout << result[0] << ' ' << result[1] << '\n';
  return result == std::vector{20.5F, 40.5F} ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
