// NVRTC and the driver API with nothing on top.

#include "bare_cuda.hpp"

#include <fmt/core.h>
#include <nvrtc.h>

namespace bench {
namespace {

class BareCuda final : public BareApi, CudaDriver {
 public:
  explicit BareCuda(Bench& bench)
      : architecture_("-arch=" + bench.device.info().target),
        stream_(kiln::cuda::native(bench.stream)),
        x_(kiln::cuda::native(bench.x)),
        y_(kiln::cuda::native(bench.y)) {
    check(cuCtxSetCurrent(kiln::cuda::native(bench.device)));
  }

  void build(const std::string& source) override {
    const std::array<const char*, 4> options{architecture_.c_str(), "-I" KILN_CUDA_INCLUDE_DIR,
                                             "-I" KILN_CUDA_INCLUDE_DIR "/cccl", "--no-cache"};
    nvrtcProgram program = nullptr;
    std::size_t size = 0;
    check(nvrtcCreateProgram(&program, source.c_str(), "bare.cu", 0, nullptr, nullptr));
    check(nvrtcCompileProgram(program, CUDA_VERSION >= 12090 ? 4 : 3, options.data()));
    check(nvrtcGetCUBINSize(program, &size));
    check(nvrtcGetCUBIN(program, cubins_.emplace_back(size, '\0').data()));
    check(nvrtcDestroyProgram(&program));
    load(cubins_.back());
  }
  void load(const std::string& binary) override {
    CUmodule module = nullptr;
    check(cuModuleLoadData(&module, binary.data()));
    check(cuModuleGetFunction(&function_, module, "k"));
  }
  std::vector<std::string> binaries() override { return cubins_; }
  void launch(int times) override {
    float a = 2;
    std::array<void*, 3> args{&y_, &x_, &a};
    for (int i = 0; i < times; ++i)
      check(cuLaunchKernel(function_, 1, 1, 1, 32, 1, 1, 0, stream_, args.data(), nullptr));
  }
  void sync() override { check(cuStreamSynchronize(stream_)); }

 private:
  std::string architecture_;
  CUstream stream_;
  CUdeviceptr x_;
  CUdeviceptr y_;
  CUfunction function_ = nullptr;
  std::vector<std::string> cubins_;
};

}  // namespace

void CudaDriver::check(int result) {
  if (result != 0) throw std::runtime_error(fmt::format("a bare CUDA call failed with {}", result));
}

std::unique_ptr<BareApi> bareCuda(Bench& bench) { return std::make_unique<BareCuda>(bench); }

void startCudaDriver() {
  const CudaDriver driver;
  if (driver.library == nullptr) throw std::runtime_error("there is no NVIDIA driver");
  CUcontext context = nullptr;
  CudaDriver::check(driver.cuInit(0));
  CudaDriver::check(driver.cuDevicePrimaryCtxRetain(&context, 0));
}

}  // namespace bench
