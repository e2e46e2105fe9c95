// Overlaps copies with compute: while one stream works on its chunk, the others move theirs.

#include <algorithm>
#include <chrono>
#include <iostream>
#include <kiln/kiln.hpp>

namespace {

constexpr std::size_t chunks = 16;
constexpr std::size_t chunkSize = std::size_t{1} << 20U;

// Enough work that computing takes about as long as copying.
int stepsFor(const kiln::Device& device) { return device.info().isGpu ? 1000 : 4; }

double process(const kiln::Device& device, const kiln::Kernel& kernel, kiln::PinnedArray<int>& data,
               std::size_t streamCount) {
  std::vector<kiln::Stream> streams(streamCount);
  std::ranges::generate(streams, [&] { return device.createStream(); });
  const auto start = std::chrono::steady_clock::now();

  for (std::size_t i = 0; i < chunks; ++i) {
    kiln::Stream& stream = streams[i % streams.size()];
    auto part = data.span().subspan(i * chunkSize, chunkSize);
    auto buffer = stream.allocate<int>(chunkSize);  // Dropping it neither waits nor races.
    stream.copyAsync(part, buffer);
    kernel({stream, chunkSize / 256, 256}, buffer, stepsFor(device));
    stream.copyAsync(buffer, part);
  }
  for (kiln::Stream& stream : streams) stream.sync();

  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace

int main() try {
  const kiln::Engine engine;
  const kiln::Device device = engine.defaultDevice();
  const kiln::Kernel kernel = device.getKernel("count", {kiln::Source{"count.cu", R"(
    #include <kiln/portable.h>
    KILN_KERNEL void count(KILN_GLOBAL int* x, int steps) {
      int value = x[kiln_global_id(0)];
      for (int i = 0; i < steps; ++i) value += 1 + (value < 0);
      x[kiln_global_id(0)] = value;
    })"}});
  auto data = device.allocatePinned<int>(chunks * chunkSize);
  std::ranges::fill(data, 0);

  process(device, kernel, data, 4);  // Fills the pool.
  const double serial = process(device, kernel, data, 1);
  const double overlapped = process(device, kernel, data, 4);
  std::cout << device.info().name << ": one stream " << serial << " ms, four " << overlapped
            << " ms\n";
  return std::ranges::all_of(data, [&](int value) { return value == 3 * stepsFor(device); }) ? 0
                                                                                             : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
