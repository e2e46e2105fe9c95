// What is measured the same way on every backend.

#include <fmt/core.h>

#include <fstream>
#include <random>
#include <thread>

#include "rows.hpp"
#include "support/echo_backend.hpp"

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

void writeBundle(const kiln::Engine& engine, const fs::path& file) {
  const std::vector<std::byte> bytes = engine.exportBundle();
  std::ofstream(file, std::ios::binary)
      .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
}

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

std::string outputOf(const std::string& command) {
  std::FILE* pipe = popen(command.c_str(), "re");
  std::string output;
  for (int c = 0; pipe != nullptr && (c = std::fgetc(pipe)) != EOF;) output += static_cast<char>(c);
  if (pipe == nullptr || pclose(pipe) != 0) throw std::runtime_error("this failed: " + command);
  return output;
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
  std::optional<kiln::Engine> engine;
  const double each = microsecondsEach(kernels.size(), [&] {
    const kiln::Device own = engine.emplace(config).device(device.info().id);
    std::vector<kiln::KernelRequest> requests;
    for (std::size_t i = 0; prefetch && i < kernels.size(); ++i)
      requests.emplace_back("k", kernels[i]);
    own.prefetch(requests);
    for (const kiln::Source& source : kernels) {
      own.getKernel("k", source)({stream, 1, 32}, y, x, 2.0F);
      stream.sync();
    }
  });
  const kiln::Stats stats = engine->stats();
  const std::uint64_t asSaid = origin == kiln::Origin::compiled ? stats.compiles
                               : origin == kiln::Origin::disk   ? stats.diskHits
                                                                : stats.bundleHits;
  if (asSaid != kernels.size())
    throw std::runtime_error("the kernels did not come from where the row says");
  return each;
}

void addDeploymentRows(Bench& bench, const Workload& kernels) {
  const fs::path profile = bench.folder / "profile";
  const fs::path bundle = bench.folder / "bundle";
  const auto with = [&](auto kiln::Config::*field, const auto& value, kiln::Origin origin) {
    bench.config.*field = std::remove_cvref_t<decltype(bench.config.*field)>{value};
    const double each = bench.useAll(kernels, origin);
    (bench.config.*field).clear();
    return each;
  };
  const double serial = bench.useAll(kernels, kiln::Origin::compiled);
  with(&kiln::Config::record, profile, kiln::Origin::disk);
  Samples preloaded(3);
  for (double& sample : preloaded)
    sample = with(&kiln::Config::preload, profile, kiln::Origin::compiled);
  bench.report.add(
      fmt::format("{} kernels, cold, profile preloaded; against without", kernels.size()),
      preloaded, {serial});

  {
    const kiln::Engine engine(bench.config);
    engine.device(bench.device.info().id).preload(profile).wait();
    writeBundle(engine, bundle);
  }
  bench.report.compare(
      fmt::format("{} kernels from a bundle; against from disk", kernels.size()), 41,
      [&] { return with(&kiln::Config::bundles, bundle, kiln::Origin::bundle); },
      [&] { return bench.useAll(kernels, kiln::Origin::disk); });
  fs::remove(profile);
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
    engine.addBackend(std::make_shared<test::Echo>());
    return microsecondsEach(entries / step, [&] {
      for (int i = 0; i < entries; i += step) engine.compile("echo:any", test::numbered(i));
    });
  };
  report.add("store, 100,000 entries; against 1,000", {lookUp(100'000, 1)}, {lookUp(1000, 1)});
  report.compare(
      "disk look-up, 100,000 entries; against 1,000", 15, [&] { return lookUp(100'000, 100); },
      [&] { return lookUp(1000, 1); });

  const auto opening = [&](int entries) {
    kiln::Config config;
    config.cacheDir = folder / "100000";
    kiln::Engine engine(config);
    engine.addBackend(std::make_shared<test::Echo>());
    for (int i = 0; i < entries; ++i) engine.compile("echo:any", test::numbered(i));
    const fs::path file = folder / fmt::format("{}.bundle", entries);
    writeBundle(engine, file);
    return [file, user = std::make_shared<kiln::Engine>(config)] {
      return microsecondsEach(1, [&] { user->addBundle(file); });
    };
  };
  report.compare("opening a bundle of 10,000 entries; against 10", 201, opening(10'000),
                 opening(10));
}

}  // namespace bench
