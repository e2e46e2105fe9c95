// Kiln beside the OpenCL API.

#include <fmt/core.h>

#include <kiln/opencl.hpp>

#include "rows.hpp"

namespace bench {
namespace {

void checkCl(cl_int result) {
  if (result != CL_SUCCESS)
    throw std::runtime_error(fmt::format("a bare OpenCL call failed with {}", result));
}

}  // namespace

void addOpenClRows(Bench& bench) {
  constexpr int count = 32;
  const cl::Context context = kiln::opencl::native(bench.device);
  const auto devices = context.getInfo<CL_CONTEXT_DEVICES>();
  const cl::CommandQueue queue(context, devices[0]);
  const cl::Buffer x = kiln::opencl::native(bench.x);
  const cl::Buffer y = kiln::opencl::native(bench.y);
  const auto launch = [&](cl::Kernel& kernel) {
    checkCl(kernel.setArg(0, y) | kernel.setArg(1, x) | kernel.setArg(2, 2.0F));
    checkCl(queue.enqueueNDRangeKernel(kernel, cl::NullRange, 32, 32));
  };
  const auto buildAndLaunch = [&](const cl::Program& program) {
    checkCl(program.build(devices));
    cl::Kernel kernel(program, "k");
    launch(kernel);
    checkCl(queue.finish());
  };

  // Each side has constants of its own, so that neither finds the other's in the driver's cache.
  Samples bareCold;
  std::vector<cl::Program::Binaries> binaries;
  for (const kiln::Source& source : smallKernels(bench.device, 1000, count)) {
    const cl::Program program(context, source.text());
    bareCold.push_back(microsecondsEach(1, [&] { buildAndLaunch(program); }));
    binaries.push_back(program.getInfo<CL_PROGRAM_BINARIES>());
  }
  const Workload kernels = smallKernels(bench.device, 0, count);
  bench.report.add("32 small kernels, cold, prefetched",
                   {bench.useAll(kernels, kiln::Origin::compiled, true)}, bareCold);
  bench.report.compare(
      "32 small kernels, warm, with first launch", 5,
      [&] { return bench.useAll(kernels, kiln::Origin::disk); },
      [&] {
        std::vector<cl::Program> programs;
        return microsecondsEach(count, [&] {
          for (const auto& binary : binaries)
            buildAndLaunch(programs.emplace_back(context, devices, binary));
        });
      });

  const kiln::opencl::Kernel kernel =
      kiln::Engine(bench.config).device(bench.device.info().id).getKernel("k", kernels[0]);
  cl::Kernel native = kernel.get();
  bench.report.compare(
      "launch, with argument checks", 200,
      [&] { return bench.burst([&] {
              kernel({bench.stream, 1, 32}, bench.y, bench.x, 2.0F);
            }); },
      [&] {
        const double each = bench.burst([&] { launch(native); });
        return checkCl(queue.finish()), each;
      });
}

}  // namespace bench
