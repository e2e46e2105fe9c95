// Templates on OpenCL, and the target opencl:spirv.

#include <numeric>

#include "kernels/saxpy.hpp"
#include "support/fixture.hpp"

namespace test {
namespace {

/// Needs clang and the translator, and no device.
class SpirvTarget : public OnDevice {
 protected:
  void SetUp() override {
    const auto usable = kiln::attempt([] { sharedEngine().compile("opencl:spirv", portable("")); });
    if (usable.status().code() == ErrorCode::unavailable) GTEST_SKIP() << usable.status().message();
  }
};

class SpirvDevice : public SpirvTarget {
 protected:
  void SetUp() override {
    SpirvTarget::SetUp();
    if (!IsSkipped()) use("opencl:0");
    if (IsSkipped()) return;
    const auto usable = kiln::attempt([&] {
      return device.getKernel("k<1>", portable("template <int> KILN_KERNEL void k() {}"));
    });
    if (usable.status().code() == ErrorCode::notSupported)
      GTEST_SKIP() << usable.status().message();
  }

  void expectSaxpy(const kiln::Device& on, kiln::Origin origin) {
    const std::vector<float> x = randomValues<float>(1000, 4);
    std::vector<float> y = randomValues<float>(1000, 4);
    const auto onDevice = toDevice(y);
    const kiln::Kernel saxpy =
        on.getKernel("saxpy", {kernels::saxpy}, kiln::templateArgs(kiln::type<float>, 4));
    EXPECT_EQ(saxpy.buildInfo().origin, origin);
    saxpy({stream, 1, 256}, onDevice, toDevice(x), 2.0F, 1000);
    for (std::size_t i = 0; i < y.size(); ++i) y[i] += 2 * x[i];
    EXPECT_EQ(toHost(onDevice), y);
    EXPECT_FAILS(invalidArgument, ("float"),
                 saxpy({stream, 1, 256}, poisoned(1000), onDevice, 2.0F, 1000));
  }
};

TEST_F(SpirvDevice, TheReadmesKernelRunsColdAndWarm) {
  expectSaxpy(kiln::Engine(config).device("opencl:0"), kiln::Origin::compiled);
  config.compile = false;
  expectSaxpy(kiln::Engine(config).device("opencl:0"), kiln::Origin::disk);
}

TEST_F(SpirvDevice, ATemplateHasLocalMemoryDefaultsAndANamespace) {
  writeFile(scratch / "twice.h", "template <class T> T twice(T x) { return x + x; }");
  const kiln::Source source = portable(R"(
    #include <twice.h>
    template <class A, class B> struct Both { A a; B b; };
    namespace lib::blocks {
    template <class T, int N = (4 > 2 ? 64 : 0)>
    KILN_KERNEL void reverse(KILN_GLOBAL T* KILN_RESTRICT y, Both<int, T> more KILN_DYNAMIC_SHARED_PARAMETER) {
      KILN_SHARED T fixed[N];
      KILN_DYNAMIC_SHARED(T, sized);
      const int i = kiln_local_id(0);
      if constexpr (sizeof(T) == 1) T::absent();
      fixed[i] = twice(y[i]), sized[i] = more.a + more.b;
      kiln_barrier();
      y[i] = fixed[N - 1 - i] + sized[N - 1 - i];
    }
    }
    KILN_KERNEL void plain(KILN_GLOBAL int* y) { y[0] = twice(21); })");
  const std::vector<kiln::Option> options{kiln::includeDir(scratch / ".")};
  std::vector<std::int64_t> values(64);
  std::iota(values.begin(), values.end(), 0);
  const auto y = toDevice(values);
  struct {
    int a = 100;
    std::int64_t b = 1000;
  } more;
  device.getKernel("lib::blocks::reverse", source, kiln::templateArgs(kiln::type<std::int64_t>),
                   options)({stream, 1, 64, 64 * sizeof(std::int64_t)}, y, more);
  for (std::int64_t& value : values) value = 2 * (63 - value) + 1100;
  EXPECT_EQ(toHost(y), values);

  const auto answer = poisoned(1);
  device.getKernel("plain", source, {}, options)({stream, 1, 1}, answer);
  EXPECT_THAT(toHost(answer), ElementsAre(42));
}

TEST_F(SpirvDevice, AnInstanceMeansWhatItDoesInCpp) {
  const kiln::Source source = portable(R"(
    #define STEPS (2 * HALF)
    #define HALF 2
    constexpr int N = 1;
    template <bool> struct If {};
    template <> struct If<true> { using type = void; };
    int which(long) { return 10; }
    namespace a { inline namespace v1 {
    constexpr int N = 2;
    template <int M, class T, bool small = M < 16, int twice = M << 1>
    KILN_KERNEL __attribute__((reqd_work_group_size(1, 1, 1))) typename If<small>::type k(KILN_GLOBAL T* y) {
      *y = twice + which(0);
      #pragma unroll STEPS
      for (int i = 0; i < 4; ++i) *y += 100;
    }
    } }
    int which(int) { return 20; })");
  const auto y = poisoned(1);
  device.getKernel("::a::k<N, ELEMENT>", source, {}, {define("ELEMENT", kiln::type<int>)})(
      {stream, 1, 1}, y);
  EXPECT_THAT(toHost(y), ElementsAre(412));
}

TEST_F(SpirvDevice, OneBundleServesItWithNoToolsAndTheDriversBinaryIsKept) {
  const kiln::Engine builder(config);
  builder.compile("opencl:spirv", kernels::saxpy, {"saxpy<float, 4>"});
  builder.compile("opencl:spirv", fillSource(), {}, {define("VALUE", 5)});
  const auto bundle = builder.exportBundle();
  config.cacheDir = scratch / "another cache";
  config.clang = config.llvmSpirv = "/nonexistent";
  config.compile = false;
  for (int run = 0; run < 2; ++run) {
    const kiln::Engine engine(config);
    engine.addBundle(bundle);
    expectSaxpy(engine.device("opencl:0"), kiln::Origin::bundle);
    EXPECT_EQ(valueOf(engine.device("opencl:0"), fillSource(), {define("VALUE", 5)}), 5);
    EXPECT_GE(entriesIn(config.cacheDir).size(), 2);
  }
}

TEST_F(SpirvTarget, AProgramGetsTheBytesAndKeepsItsDriversBinary) {
  const fs::path header = writeFile(scratch / "include/value.h", "#define VALUE 1");
  const kiln::Source source = portable(
      "#include <value.h>\ntemplate <class T> KILN_KERNEL void k(KILN_GLOBAL T* y) { *y = VALUE; "
      "}");
  const std::vector<kiln::Option> options{kiln::includeDir(header.parent_path())};
  std::string driver = "a GPU, with driver 1";
  int builds = 0;
  const auto buildWithDriver = [&](const std::string& spirv) {
    return std::to_string(++builds) + spirv;
  };
  const auto run = [&] {
    const kiln::Engine engine(config);
    const kiln::TargetCode code = engine.getCode("opencl:spirv", source, {"k<float>"}, options);
    std::optional<std::string> built = code.findDriverBinary(driver);
    if (!built) code.storeDriverBinary(driver, built.emplace(buildWithDriver(code.binary().code)));
    const std::string& symbol = code.symbolOf("k<float>");
    EXPECT_THAT(*built, testing::StartsWith(std::to_string(builds) + "\x03\x02\x23\x07"));
    EXPECT_THAT(*built, HasSubstr(symbol));
    EXPECT_FAILS(notFound, ("k<float>"), code.symbolOf("k<int>"));
    return builds;
  };
  EXPECT_EQ(run(), 1);
  EXPECT_EQ(run(), 1);
  driver = "a GPU, with driver 2";
  EXPECT_EQ(run(), 2);
  writeFile(header, "#define VALUE 2");
  EXPECT_EQ(run(), 3);
}

TEST_F(SpirvTarget, AnErrorNamesTheLineTheSymbolOrTheMissingTool) {
  const auto build = [&](const std::string& text) {
    return kiln::Engine(config).compile("opencl:spirv", portable(text), {"k<int>"});
  };
  EXPECT_FAILS(compileFailed, ("test.cu:4:", "nonsense"),
               build("template <class T>\nKILN_KERNEL void k() {\nT::nonsense();\n}"));
  EXPECT_FAILS(notFound, ("k<int>"), build("template <class T> KILN_KERNEL void other() {}"));
  EXPECT_FAILS(compileFailed, ("elsewhere"),
               build("extern \"C\" int elsewhere(); template <class T> KILN_KERNEL void k() { "
                     "elsewhere(); }"));
  config.llvmSpirv = "/nonexistent";
  EXPECT_FAILS(unavailable, ("KILN_LLVM_SPIRV", "/nonexistent"), build(""));
  config.clang = "/nonexistent";
  EXPECT_FAILS(unavailable, ("KILN_CLANG"), build(""));
}

TEST_F(SpirvTarget, IntelsCompilerTakesItForADataCentreGpu) {
  if (!fs::exists(KILN_OCLOC)) GTEST_SKIP() << "ocloc is not installed";
  writeFile(
      scratch / "saxpy.spv",
      sharedEngine().getCode("opencl:spirv", kernels::saxpy, {"saxpy<float, 4>"}).binary().code);
  const Ended ended =
      run({KILN_OCLOC, "compile", "-spirv_input", "-file", scratch / "saxpy.spv", "-device", "pvc",
           "-out_dir", scratch / "out"},
          {{"LD_LIBRARY_PATH", fs::path(KILN_OCLOC).parent_path() / "../lib/x86_64-linux-gnu"}});
  EXPECT_THAT(ended.out, HasSubstr("Build succeeded")) << ended.err;
}

}  // namespace
}  // namespace test
