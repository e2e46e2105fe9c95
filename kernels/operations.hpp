#pragma once

// The wrappers that an array library would write around the kernels in this folder. Each fetches
// its kernel at every call, which a memory hit makes as cheap as keeping it.

#include <bit>
#include <kiln/kiln.hpp>
#include <vector>

#include "kernels/convolve.hpp"
#include "kernels/flood_fill.hpp"
#include "kernels/reduce.hpp"
#include "kernels/saxpy.hpp"
#include "kernels/transpose.hpp"

namespace operations {

/// An image's size. Its pixels are row-major, and number less than 2^31.
struct Size {
  int width = 0;
  int height = 0;

  [[nodiscard]] std::size_t pixels() const { return static_cast<std::size_t>(width) * height; }
  /// The same for sizes with about as many pixels.
  [[nodiscard]] std::string powerOfTwo() const { return std::to_string(std::bit_ceil(pixels())); }
};

inline int blocksFor(int count, int block) { return count / block + (count % block != 0 ? 1 : 0); }

/// The kernels of an image pipeline on elements of type `T`, for one device.
template <class T>
class Operations {
 public:
  using In = kiln::DeviceSpan<const T>;
  using Out = kiln::DeviceSpan<T>;
  static constexpr int filterRadius = 2;

  explicit Operations(kiln::Stream stream)
      : stream_(std::move(stream)), device_(stream_.device()) {}

  /// Starts building, all at once, the kernels that are not tuned.
  [[nodiscard]] std::vector<kiln::KernelFuture> prefetch() const {
    const auto start = [&](auto name, const auto& source, kiln::List<kiln::Value> arguments,
                           kiln::List<kiln::Option> options) {
      return device_.getKernelAsync(name, source, arguments, options);
    };
    return {withSaxpy(start), withReduce(start), withSpread(start)};
  }

  /// y = a * x + y.
  void saxpy(Out y, In x, T a) {
    const int n = static_cast<int>(y.size());
    withSaxpy(get())({stream_, blocksFor(n, block * saxpyItems), block}, y, x, a, n);
  }

  /// The sum of `x`, in two passes.
  T sum(In x) {
    constexpr int blocks = 128;
    const int threads = device_.info().backend == "host" ? 1 : block;
    const kiln::Kernel reduce = withReduce(get());
    auto partial = stream_.allocate<T>(blocks);
    auto total = stream_.allocate<T>(1);
    reduce({stream_, blocks, threads}, partial, x, static_cast<int>(x.size()));
    reduce({stream_, 1, threads}, total, partial, blocks);
    std::array<T, 1> result{};
    stream_.copy(total, result);
    return result[0];
  }

  /// Tuned, the first time for each device and class of sizes.
  void transpose(Out out, In in, Size size) {
    const auto launch = [&](const kiln::Kernel& kernel, const kiln::Candidate& candidate) {
      const int tile = candidate.defines.at("TILE");
      kernel(
          {stream_, {blocksFor(size.width, tile), blocksFor(size.height, tile)}, candidate.block},
          out, in, size.width, size.height);
    };
    const kiln::Tuned best =
        kiln::tune(stream_, {.kernel = {"transpose", kernels::transpose, {}, {element()}},
                             .problemClass = size.powerOfTwo(),
                             .defines = {{"TILE", {16, 32, 64}}},
                             .blocks = {{16, 16}, {32, 8}, {32, 4}},
                             .launch = launch,
                             .outputs = {out}});
    launch(best.kernel, best.candidate);
  }

  /// `filter` is a square of filterRadius. Tuned as transpose() is.
  void convolve(Out out, In in, Size size, In filter) {
    const auto launch = [&](const kiln::Kernel& shared, const kiln::Candidate& candidate) {
      const kiln::Dim3 threads = candidate.block;
      const int rows = static_cast<int>(threads.y) * candidate.defines.at("ROWS");
      const kiln::EnqueueArgs where{
          stream_,
          {blocksFor(size.width, static_cast<int>(threads.x)), blocksFor(size.height, rows)},
          threads};
      const kiln::Kernel kernel = shared.on(stream_);
      if (const kiln::DevPtr constant = kernel.getDevPtr("filter")) {
        kernel.copyToReadOnly(constant, filter, filter.sizeBytes());
        kernel(where, out, in, size.width, size.height);
      } else {
        auto readOnly = stream_.allocate<T>(filter.size());
        kernel.copyToReadOnly(readOnly, filter, filter.sizeBytes());
        kernel(where, out, in, size.width, size.height, readOnly);
      }
    };
    const kiln::Tuned best =
        kiln::tune(stream_, {.kernel = {"convolve",
                                        kernels::convolve,
                                        {},
                                        {element(), kiln::define("RADIUS", filterRadius)}},
                             .problemClass = size.powerOfTwo(),
                             .defines = {{"ROWS", {1, 2, 4}}},
                             .blocks = {{16, 16}, {64, 4}},
                             .launch = launch,
                             .outputs = {out}});
    launch(best.kernel, best.candidate);
  }

  /// Sets `filled` to 1 where the pixel `seed` reaches over values from `low` to `high`, else to 0.
  /// Returns the number of rounds.
  int floodFill(kiln::DeviceSpan<unsigned char> filled, In image, Size size, std::size_t seed,
                T low, T high) {
    const kiln::Kernel kernel = withSpread(get()).on(stream_);
    const kiln::DevPtr variable = kernel.getDevPtr("changed");
    auto buffer = stream_.allocate<int>(variable ? 0 : 1);
    const kiln::DevPtr flag = variable ? variable : kiln::DevPtr(buffer);
    const auto spread = [&](int lines, auto... line) {
      const kiln::EnqueueArgs where{stream_, blocksFor(lines, 64), 64};
      variable ? kernel(where, filled, image, low, high, lines, line...)
               : kernel(where, filled, image, low, high, lines, line..., buffer);
    };

    stream_.memset(filled, 0).memset(filled.subspan(seed, 1), 1);
    int rounds = 0;
    do {
      const int unchanged = 0;
      kernel.setFlag(flag, &unchanged);
      spread(size.height, size.width, size.width, 1);
      spread(size.width, 1, size.height, size.width);
      ++rounds;
    } while (kernel.getFlag(flag) != 0);
    return rounds;
  }

 private:
  static constexpr int block = 256;
  static constexpr int saxpyItems = 1;

  static kiln::Option element() { return kiln::define("T", kiln::type<T>); }

  [[nodiscard]] auto get() const {
    return [this](auto name, const auto& source, kiln::List<kiln::Value> arguments,
                  kiln::List<kiln::Option> options) {
      return device_.getKernel(name, source, arguments, options);
    };
  }

  // Each describes one kernel, once, to `fetch`, which gets it now or in the background.
  auto withSaxpy(const auto& fetch) const {
    return device_.info().backend == "opencl" || device_.info().backend == "vulkan"
               ? fetch("saxpy", kernels::saxpy, {}, {element(), kiln::define("ITEMS", saxpyItems)})
               : fetch("saxpy", kernels::saxpy, kiln::templateArgs(kiln::type<T>, saxpyItems), {});
  }
  auto withReduce(const auto& fetch) const {
    return fetch("reduce", kernels::reduce, {}, {element(), kiln::define("BLOCK", block)});
  }
  auto withSpread(const auto& fetch) const {
    return fetch("spread", kernels::flood_fill, {}, {element()});
  }

  kiln::Stream stream_;
  kiln::Device device_;
};

}  // namespace operations
