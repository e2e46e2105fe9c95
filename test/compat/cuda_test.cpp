#define AF_CUDA
#include <kiln/compat/arrayfire.hpp>

#include "support/fixture.hpp"

// What a library would have, in ArrayFire's manner.
namespace library {

namespace common {
using namespace kiln::compat::arrayfire;
}
using common::Kernel;
using common::TemplateArg;
using common::TemplateTypename;

using common::EnqueueArgs;
using common::getActiveStream;

struct dim3 {
  unsigned x = 1, y = 1, z = 1;
};
template <class T>
struct Param {
  T* ptr;
  long long dims[4];  // NOLINT(*-c-arrays)
};

constexpr common::Source textOf(std::string_view text, std::size_t hash) {
  return {text.data(), text.size(), hash};
}
constexpr common::Source param_hpp =
    textOf("template <class T> struct Param { T* ptr; long long dims[4]; };", 1);
constexpr common::Source preamble = textOf("typedef long long dim_t;", 2);
constexpr common::Source scale_cuh_src = textOf(R"(#include <Param.hpp>
  __constant__ float factors[2];
  __device__ int ran;
  namespace library { template <class T, bool negate> __global__ void scale(Param<T> out, Param<T> in) {
    extern __shared__ float unused[];
    const dim_t i = blockIdx.x * THREADS + threadIdx.x;
    if (i < in.dims[0]) out.ptr[i] = (negate ? -1 : 1) * factors[i % 2] * in.ptr[i] + BIAS + EXTRA;
    ran = 1;
  } })",
                                                3);

template <class T>
int scale(Param<T> out, Param<T> in, CUdeviceptr factors, bool negate) {
  constexpr int THREADS = 64;
  Kernel kernel = common::getKernel("library::scale", {{scale_cuh_src}},
                                    TemplateArgs(TemplateTypename<T>(), TemplateArg(negate)),
                                    {{DefineValue(THREADS), DefineKeyValue(BIAS, 0.5F)}});
  kernel.copyToReadOnly(kernel.getDevPtr("factors"), factors, 2 * sizeof(float));
  int ran = 0;
  kernel.setFlag(kernel.getDevPtr("ran"), &ran);
  const dim3 blocks{static_cast<unsigned>((in.dims[0] + THREADS - 1) / THREADS)};
  EnqueueArgs qArgs(blocks, dim3{THREADS}, getActiveStream(), 128);
  kernel(qArgs, out, in);
  return kernel.getFlag(kernel.getDevPtr("ran"));
}

}  // namespace library

namespace test {
namespace {

namespace common = library::common;

class ArrayFireOnCuda : public OnDevice {
 protected:
  void SetUp() override { use("cuda:0"); }
  void TearDown() override { common::setActiveStream({}); }
};

TEST_F(ArrayFireOnCuda, AWrapperRunsUnchanged) {
  using namespace library;
  common::addHeader("Param.hpp", param_hpp);
  common::setPreamble(preamble, {" -D EXTRA=2"});
  common::setActiveStream(
      stream);  // a kiln::Stream: see "Inside your own context" in docs/runtime.md

  const std::vector<float> values = randomValues<float>(100);
  auto in = toDevice(values);
  auto out = toDevice(std::vector<float>(100, static_cast<float>(poison)));
  const auto factors = toDevice(std::vector{2.0F, 4.0F});
  EXPECT_EQ(
      scale<float>({out.data(), {100}}, {in.data(), {100}}, kiln::cuda::native(factors), true), 1);
  const std::vector<float> result = toHost(out);
  for (std::size_t i = 0; i < 100; ++i)
    EXPECT_NEAR(result[i], 2.5 - (i % 2 == 0 ? 2 : 4) * values[i], 1e-4);
}

TEST_F(ArrayFireOnCuda, ALaunchMayNameAnotherStreamAndEvents) {
  common::setActiveStream(stream);
  const std::string text = fillSource().text();
  const auto fill =
      common::getKernel("fill", {{text.data(), text.size(), 0}}, {}, {DefineKeyValue(VALUE, 5)});
  auto y = poisoned(3);
  kiln::Stream other = device.createStream();
  const kiln::Event ready = device.createEvent();
  Gate gate(stream);
  stream.fill(y, 1).record(ready);
  fill(common::EnqueueArgs(1, 32, kiln::cuda::native(other), 0, {kiln::cuda::native(ready)}),
       y.data(), 2);
  gate.open();
  other.sync();
  EXPECT_THAT(toHost(y), ElementsAre(5, 6, 1));
}

}  // namespace
}  // namespace test
