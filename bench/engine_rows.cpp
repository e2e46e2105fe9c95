// What is measured the same way on every backend.

#include <fmt/core.h>

#include <kiln/backend.hpp>
#include <random>
#include <thread>

#include "rows.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

// A day-old entry costs a hit one more call, to note its use. That is the usual case.
void ageEntries(const fs::path& cache) {
  if (!fs::exists(cache)) return;
  for (const auto& file : fs::recursive_directory_iterator(cache)) {
    fs::last_write_time(file, fs::file_time_type::clock::now() - std::chrono::hours(24));
  }
}

/// A compiler that costs nothing, to fill a cache with.
struct Echo final : kiln::backend::Backend {
  struct Compiler final : kiln::backend::Compiler {
    [[nodiscard]] std::string identity() const override { return "echo"; }
    [[nodiscard]] kiln::backend::Output compile(
        const kiln::backend::Recipe& recipe) const override {
      return {{recipe.text() + std::string(3000, ' '), "txt", {}}, {}, {}, {}};
    }
  };
  [[nodiscard]] std::string name() const override { return "echo"; }
  [[nodiscard]] std::unique_ptr<kiln::backend::Compiler> createCompiler(
      const kiln::Config&) const override {
    return std::make_unique<Compiler>();
  }
  [[nodiscard]] std::vector<kiln::DeviceInfo> devices() const override { return {}; }
  [[nodiscard]] std::unique_ptr<kiln::backend::Device> open(std::size_t) const override {
    return nullptr;
  }
};

}  // namespace

Workload smallKernels(const kiln::Device& device, int first, int count) {
  Workload kernels;
  for (int constant = first; constant < first + count; ++constant) {
    kernels.emplace_back(
        "small", device.info().backend == "cuda"
                     ? fmt::format("extern \"C\" __global__ void k(float* y, const float* x, float "
                                   "a) {{ int i = blockIdx.x * blockDim.x + threadIdx.x;"
                                   " y[i] = a * sinf(x[i]) + expf(y[i]) + {}.0f; }}",
                                   constant)
                     : fmt::format("__kernel void k(__global float* y, __global const float* x, "
                                   "float a) {{ int i = get_global_id(0);"
                                   " y[i] = a * sin(x[i]) + exp(y[i]) + {}.0f; }}",
                                   constant));
  }
  return kernels;
}

Bench::Bench(Report& rows, const kiln::Device& on, fs::path scratch)
    : report(rows),
      device(on),
      stream(on.createStream()),
      x(on.allocate<float>(32)),
      y(on.allocate<float>(32)),
      folder(std::move(scratch)) {
  std::vector<float> values(32);
  std::random_device random;
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(random);
  stream.copy(values, x).copy(values, y);
  clearCache();
}

void Bench::clearCache() {
  config.cacheDir = folder / fmt::format("{}-{}", device.info().id, ++caches);
}

double Bench::useAll(const Workload& kernels, kiln::Origin origin, bool prefetch) {
  if (origin == kiln::Origin::compiled) clearCache();
  ageEntries(config.cacheDir);
  device.releaseUnusedMemory();  // Unloads the last round's modules now, outside the timing.
  const kiln::Engine engine(config);
  const kiln::Device own = engine.device(device.info().id);

  const double each = microsecondsEach(kernels.size(), [&] {
    std::vector<kiln::KernelRequest> requests;
    for (std::size_t i = 0; prefetch && i < kernels.size(); ++i)
      requests.emplace_back("k", kernels[i]);
    own.prefetch(requests);
    for (const kiln::Source& source : kernels) {
      own.getKernel("k", source)({stream, 1, 32}, y, x, 2.0F);
      stream.sync();
    }
  });
  const kiln::Stats stats = engine.stats();
  if ((origin == kiln::Origin::compiled ? stats.compiles : stats.diskHits) != kernels.size()) {
    throw std::runtime_error("the kernels did not come from where the row says");
  }
  return each;
}

void addMemoryHitRows(Bench& bench) {
  constexpr std::size_t hits = 1'000'000;
  const kiln::Engine engine(bench.config);
  const kiln::Device device = engine.device(bench.device.info().id);
  const auto sourceOf = [](std::size_t bytes) {
    std::string text =
        "#include <kiln/portable.h>\ntemplate <class T, int N> KILN_KERNEL void saxpy(T* y) { *y = "
        "N * UNROLL; }\n//";
    text.resize(bytes, '.');
    return kiln::Source("saxpy.cu", text);
  };
  const auto hit = [&](const kiln::Source& source) {
    for (std::size_t i = 0; i < hits; ++i) {
      static_cast<void>(device.getKernel("saxpy", {source},
                                         kiln::templateArgs(kiln::type<float>, 4),
                                         {kiln::define("UNROLL", 2)}));
    }
  };
  const kiln::Source small = sourceOf(1 << 10);
  const kiln::Source large = sourceOf(1 << 20);
  const auto onOneThread = [&](const kiln::Source& source) {
    return [&] { return microsecondsEach(hits, [&] { hit(source); }); };
  };
  bench.report.compare("memory hit, 1 MB source; against 1 KB", 9, onOneThread(large),
                       onOneThread(small));

  const unsigned threads = bench.config.jobs;
  const auto onAllThreads = [&] {
    return microsecondsEach(hits * threads, [&] {
      std::vector<std::jthread> all(threads);
      for (std::jthread& thread : all) thread = std::jthread([&] { hit(small); });
    });
  };
  bench.report.compare(fmt::format("memory hit, {} threads together; against one", threads), 9,
                       onAllThreads, onOneThread(small));
}

void addCacheSizeRow(Report& report, const fs::path& folder) {
  const auto lookUp = [&](int entries, int step) {
    kiln::Config config;
    config.cacheDir = folder / std::to_string(entries);
    kiln::Engine engine(config);
    engine.addBackend(std::make_shared<Echo>());
    return microsecondsEach(entries / step, [&] {
      for (int i = 0; i < entries; i += step)
        engine.compile("echo:any", kiln::Source("n", std::to_string(i)));
    });
  };
  report.add("store, 100,000 entries; against 1,000", {lookUp(100'000, 1)}, {lookUp(1000, 1)});
  report.compare(
      "disk look-up, 100,000 entries; against 1,000", 15, [&] { return lookUp(100'000, 100); },
      [&] { return lookUp(1000, 1); });
}

}  // namespace bench
