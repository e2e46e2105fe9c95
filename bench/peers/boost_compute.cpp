// The benchmark's start with Boost.Compute and its offline cache, which lies under HOME.
// Usage: kiln-bench-boost DEVICE_NAME WORKLOAD

#define BOOST_COMPUTE_USE_OFFLINE_CACHE
#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute/core.hpp>
#include <boost/compute/utility/program_cache.hpp>
#include <iostream>

#include "report.hpp"
#include "workload.hpp"

int main(int argc, char** argv) try {
  namespace compute = boost::compute;
  if (argc != 3) throw std::runtime_error("it takes a device's name and a workload");
  const std::vector<std::string> sources = bench::readWorkload(argv[2]);
  const compute::device device = compute::system::find_device(argv[1]);
  const compute::context context(device);
  compute::command_queue queue(context, device);
  std::vector<float> values(32, 0.5F);
  const compute::buffer x(context, 128, CL_MEM_COPY_HOST_PTR, values.data());
  const compute::buffer y(context, 128, CL_MEM_COPY_HOST_PTR, values.data());
  compute::program_cache programs(sources.size());

  const auto run = [&](std::size_t i) {
    compute::kernel kernel(programs.get_or_build(std::to_string(i), "", sources[i], context), "k");
    kernel.set_args(y, x, 2.0F);
    queue.enqueue_1d_range_kernel(kernel, 0, 32, 32);
    queue.finish();
  };
  run(0);
  const double each = bench::microsecondsEach(sources.size() - 1, [&] {
    for (std::size_t i = 1; i < sources.size(); ++i) run(i);
  });
  std::cout << "{\"microseconds\": " << each << "}";
  return 0;
} catch (const std::exception& error) {
  std::cerr << "kiln-bench-boost: " << error.what() << '\n';
  return 1;
}
