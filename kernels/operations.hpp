#pragma once

// The wrappers that an array library would write around the kernels in this folder. Each fetches
// its kernel at every call, which a memory hit makes as cheap as keeping it.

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
};

inline constexpr int tile = 16;

inline int blocksFor(int count, int block) { return count / block + (count % block != 0 ? 1 : 0); }

inline kiln::EnqueueArgs tiled(const kiln::Stream& stream, Size size) {
  return {stream, {blocksFor(size.width, tile), blocksFor(size.height, tile)}, {tile, tile}};
}

/// The kernels of an image pipeline on elements of type `T`, for one device.
template <class T>
class Operations {
 public:
  using In = kiln::DeviceSpan<const T>;
  using Out = kiln::DeviceSpan<T>;
  static constexpr int filterRadius = 2;

  explicit Operations(kiln::Stream stream)
      : stream_(std::move(stream)), device_(stream_.device()) {}

  /// Starts building all kernels at once.
  [[nodiscard]] std::vector<kiln::KernelFuture> prefetch() const {
    const auto start = [&](auto name, const auto& source, kiln::List<kiln::Value> arguments,
                           kiln::List<kiln::Option> options) {
      return device_.getKernelAsync(name, source, arguments, options);
    };
    return {withSaxpy(start), withReduce(start), withTranspose(start), withConvolve(start),
            withSpread(start)};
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

  void transpose(Out out, In in, Size size) {
    withTranspose(get())(tiled(stream_, size), out, in, size.width, size.height);
  }

  /// `filter` is a square of filterRadius.
  void convolve(Out out, In in, Size size, In filter) {
    const kiln::Kernel kernel = withConvolve(get()).on(stream_);
    if (const kiln::DevPtr constant = kernel.getDevPtr("filter")) {
      kernel.copyToReadOnly(constant, filter, filter.sizeBytes());
      kernel(tiled(stream_, size), out, in, size.width, size.height);
    } else {
      auto readOnly = stream_.allocate<T>(filter.size());
      kernel.copyToReadOnly(readOnly, filter, filter.sizeBytes());
      kernel(tiled(stream_, size), out, in, size.width, size.height, readOnly);
    }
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
    return device_.info().backend == "opencl"
               ? fetch("saxpy", kernels::saxpy, {}, {element(), kiln::define("ITEMS", saxpyItems)})
               : fetch("saxpy", kernels::saxpy, kiln::templateArgs(kiln::type<T>, saxpyItems), {});
  }
  auto withReduce(const auto& fetch) const {
    return fetch("reduce", kernels::reduce, {}, {element(), kiln::define("BLOCK", block)});
  }
  auto withTranspose(const auto& fetch) const {
    return fetch("transpose", kernels::transpose, {}, {element(), kiln::define("TILE", tile)});
  }
  auto withConvolve(const auto& fetch) const {
    return fetch("convolve", kernels::convolve, {},
                 {element(), kiln::define("RADIUS", filterRadius)});
  }
  auto withSpread(const auto& fetch) const {
    return fetch("spread", kernels::flood_fill, {}, {element()});
  }

  kiln::Stream stream_;
  kiln::Device device_;
};

}  // namespace operations
