// Kiln beside NVRTC and the driver API.

#include <dlfcn.h>
#include <fmt/core.h>
#include <nvrtc.h>

#include <kiln/cuda.hpp>

#include "rows.hpp"

// The driver is not linked, so that the benchmark starts where there is none.
#define KILN_TEXT(name) #name
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KILN_DRIVER(name)        \
  const decltype(&::name) name = \
      reinterpret_cast<decltype(&::name)>(dlsym(library, KILN_TEXT(name)))
// NOLINTEND(bugprone-macro-parentheses)

namespace bench {
namespace {

void check(int result) {
  if (result != 0) throw std::runtime_error(fmt::format("a bare CUDA call failed with {}", result));
}

Workload cubKernels(int first, int count) {
  Workload kernels;
  for (int constant = first; constant < first + count; ++constant) {
    kernels.emplace_back("cub", fmt::format(R"(#include <cub/block/block_reduce.cuh>
      extern "C" __global__ void k(float* y, const float* x, float a) {{
        __shared__ cub::BlockReduce<float, 32>::TempStorage storage;
        const float sum = cub::BlockReduce<float, 32>(storage).Sum(a * x[threadIdx.x]);
        if (threadIdx.x == 0) y[0] = sum + {}.0f;
      }})",
                                            constant));
  }
  return kernels;
}

class CudaRows {
 public:
  explicit CudaRows(Bench& bench) : bench_(bench) {
    check(cuCtxSetCurrent(kiln::cuda::native(bench.device)));
  }

  void addStartRows(const std::string& name, const Workload& kernels, std::size_t serialCount) {
    const Workload serial(kernels.begin(),
                          kernels.begin() + static_cast<std::ptrdiff_t>(serialCount));
    std::vector<std::string> cubins;
    Samples bareCold;
    for (const kiln::Source& source : serial) {
      bareCold.push_back(
          microsecondsEach(1, [&] { loadAndLaunch(cubins.emplace_back(compile(source))); }));
    }
    unload();

    Samples prefetched(3);
    for (double& sample : prefetched) sample = bench_.useAll(kernels, kiln::Origin::compiled, true);
    bench_.report.add(fmt::format("{} {} kernels, cold, prefetched", kernels.size(), name),
                      prefetched, bareCold);
    bench_.report.compare(
        fmt::format("{} {} kernels, warm, with first launch", kernels.size(), name), 11,
        [&] { return bench_.useAll(kernels, kiln::Origin::disk); },
        [&] {
          bench_.device.releaseUnusedMemory();
          const double each = microsecondsEach(kernels.size(), [&] {
            for (std::size_t i = 0; i < kernels.size(); ++i)
              loadAndLaunch(cubins[i % cubins.size()]);
          });
          return unload(), each;
        });
    const Workload some(kernels.begin(), kernels.begin() + 32);
    bench_.report.add(fmt::format("32 {} kernels, cold, one by one", name),
                      {bench_.useAll(some, kiln::Origin::compiled)}, bareCold);
  }

  void addLaunchRows() {
    const kiln::Engine engine(bench_.config);
    const kiln::Device device = engine.device(bench_.device.info().id);
    const kiln::Source source = smallKernels(device, 0, 1)[0];
    const kiln::cuda::Kernel kernel = device.getKernel("k", source);
    const auto bare = [&] {
      check(cuCtxSetCurrent(kiln::cuda::native(device)));
      return bench_.burst([&, function = kernel.get()] { launch(function, stream_); });
    };
    const auto ours = [&] {
      return bench_.burst([&] { kernel({bench_.stream, 1, 32}, bench_.y, bench_.x, 2.0F); });
    };
    bench_.report.compare("launch, with argument checks", 500, ours, bare);
    bench_.report.compare(
        "launch, with the look-up too", 500,
        [&] {
          return bench_.burst([&] {
            device.getKernel("k", source)({bench_.stream, 1, 32}, bench_.y, bench_.x, 2.0F);
          });
        },
        bare);
    bench_.report.compare(
        "launch, from a thread with no current context", 500,
        [&] { return check(cuCtxSetCurrent(nullptr)), ours(); }, bare);
    check(cuCtxSetCurrent(kiln::cuda::native(device)));
    bench_.report.compare("10 operations on 1,000 elements, built and launched", 500,
                          smallExpression(bench_), bare);
    addGraphRow(kernel);
  }

  void addCopyRows() {
    for (const std::size_t bytes : {std::size_t{1} << 20U, std::size_t{64} << 20U}) {
      auto host = bench_.device.allocatePinned<char>(bytes);
      auto array = bench_.device.allocate<char>(bytes);
      void* bareHost = nullptr;
      check(cuMemHostAlloc(&bareHost, bytes, 0));
      for (std::size_t i = 0; i < bytes; ++i)
        static_cast<char*>(bareHost)[i] = host[i] = static_cast<char>(i * 2654435761U >> 13U);
      bench_.report.compare(
          fmt::format("pinned copy of {} MiB to the device", bytes >> 20U), 51,
          timedOurs([&] { bench_.stream.copyAsync(host, array); }), timedBare([&] {
            check(cuMemcpyHtoDAsync(kiln::cuda::native(array), bareHost, bytes, stream_));
          }));
      bench_.report.compare(
          fmt::format("pinned copy of {} MiB to the host", bytes >> 20U), 51,
          timedOurs([&] { bench_.stream.copyAsync(array, host); }), timedBare([&] {
            check(cuMemcpyDtoHAsync(bareHost, kiln::cuda::native(array), bytes, stream_));
          }));
      check(cuMemFreeHost(bareHost));
    }
  }

 private:
  std::function<double()> timedOurs(const std::function<void()>& work) {
    return [this, work] { return microsecondsEach(1, [&] { work(), bench_.stream.sync(); }); };
  }
  std::function<double()> timedBare(const std::function<void()>& work) {
    return [this, work] {
      return microsecondsEach(1, [&] { work(), check(cuStreamSynchronize(stream_)); });
    };
  }

  void addGraphRow(const kiln::cuda::Kernel& kernel) {
    constexpr int nodes = 100;
    const kiln::Graph ours = bench_.device.createGraph([&](kiln::Stream& stream) {
      for (int i = 0; i < nodes; ++i) kernel({stream, 1, 32}, bench_.y, bench_.x, 2.0F);
    });
    CUgraph graph = nullptr;
    CUgraphExec bare = nullptr;
    check(cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < nodes; ++i) launch(kernel.get(), stream_);
    check(cuStreamEndCapture(stream_, &graph));
    check(cuGraphInstantiateWithFlags(&bare, graph, 0));
    bench_.report.compare("replay of a graph of 100 launches", 301,
                          timedOurs([&] { bench_.stream.replay(ours); }),
                          timedBare([&] { check(cuGraphLaunch(bare, stream_)); }));
  }

  [[nodiscard]] std::string compile(const kiln::Source& source) const {
    const std::string architecture = "-arch=" + bench_.device.info().target;
    const std::array<const char*, 4> options{architecture.c_str(), "-I" KILN_CUDA_INCLUDE_DIR,
                                             "-I" KILN_CUDA_INCLUDE_DIR "/cccl", "--no-cache"};
    nvrtcProgram program = nullptr;
    std::size_t size = 0;
    check(nvrtcCreateProgram(&program, source.text().c_str(), "bare.cu", 0, nullptr, nullptr));
    check(nvrtcCompileProgram(program, CUDA_VERSION >= 12090 ? 4 : 3, options.data()));
    check(nvrtcGetCUBINSize(program, &size));
    std::string cubin(size, '\0');
    check(nvrtcGetCUBIN(program, cubin.data()));
    check(nvrtcDestroyProgram(&program));
    return cubin;
  }

  void launch(CUfunction function, CUstream stream) {
    float a = 2;
    std::array<void*, 3> args{&y_, &x_, &a};
    check(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, args.data(), nullptr));
  }

  void loadAndLaunch(const std::string& cubin) {
    CUfunction function = nullptr;
    check(cuModuleLoadData(&modules_.emplace_back(), cubin.data()));
    check(cuModuleGetFunction(&function, modules_.back(), "k"));
    launch(function, stream_);
    check(cuStreamSynchronize(stream_));
  }

  void unload() {
    for (CUmodule module : std::exchange(modules_, {})) check(cuModuleUnload(module));
  }

  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  KILN_DRIVER(cuCtxSetCurrent);
  KILN_DRIVER(cuModuleLoadData);
  KILN_DRIVER(cuModuleGetFunction);
  KILN_DRIVER(cuModuleUnload);
  KILN_DRIVER(cuLaunchKernel);
  KILN_DRIVER(cuStreamSynchronize);
  KILN_DRIVER(cuStreamBeginCapture);
  KILN_DRIVER(cuStreamEndCapture);
  KILN_DRIVER(cuGraphInstantiateWithFlags);
  KILN_DRIVER(cuGraphLaunch);
  KILN_DRIVER(cuMemHostAlloc);
  KILN_DRIVER(cuMemFreeHost);
  KILN_DRIVER(cuMemcpyHtoDAsync);
  KILN_DRIVER(cuMemcpyDtoHAsync);

  Bench& bench_;
  CUstream stream_ = kiln::cuda::native(bench_.stream);
  CUdeviceptr x_ = kiln::cuda::native(bench_.x);
  CUdeviceptr y_ = kiln::cuda::native(bench_.y);
  std::vector<CUmodule> modules_;
};

}  // namespace

void addCudaRows(Bench& bench) {
  CudaRows rows(bench);
  if (bench.wants("start")) {
    rows.addStartRows("small", smallKernels(bench.device, 0, 200), 200);
    rows.addStartRows("CUB", cubKernels(0, 64), 5);  // Each takes NVRTC more than a second.
  }
  if (bench.wants("deployment")) addDeploymentRows(bench, smallKernels(bench.device, 0, 200));
  if (bench.wants("launch")) rows.addLaunchRows();
  if (bench.wants("copy")) rows.addCopyRows();
}

}  // namespace bench
