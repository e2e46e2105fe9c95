#pragma once

/// @file
/// Lets kernel wrappers that were written for ArrayFire's kernel cache run on Kiln. As there,
/// `AF_CUDA` or `AF_OPENCL` chooses the backend's own types, and then needs that vendor's headers.
/// With neither, the types are Kiln's, on any device. docs/migrating.md has the steps.

#include <kiln/detail/arrayfire.hpp>

/// @cond
#if defined(AF_CUDA)
#include <kiln/cuda.hpp>
#define KILN_ARRAYFIRE_SPACE on_cuda
#define KILN_ARRAYFIRE_FLAVOUR detail::Flavour::cuda
#elif defined(AF_OPENCL)
#include <kiln/opencl.hpp>
#define KILN_ARRAYFIRE_SPACE on_opencl
#define KILN_ARRAYFIRE_FLAVOUR detail::Flavour::opencl
#else
#define KILN_ARRAYFIRE_SPACE on_any
#define KILN_ARRAYFIRE_FLAVOUR detail::Flavour::any
#endif
/// @endcond

/// The template arguments of a kernel.
#define TemplateArgs(...) ::kiln::templateArgs(__VA_ARGS__)
/// `" -D X"`.
#define DefineKey(key) ::std::string(" -D " #key)
/// The same for a name that is known at run time.
#define DefineKeyFromStr(key) (" -D " + ::std::string(key))
/// `" -D X=4"`, from a variable `X` that is 4.
#define DefineValue(value) (" -D " #value "=" + ::kiln::compat::arrayfire::detail::toString(value))
/// `" -D K=v"`.
#define DefineKeyValue(key, value) \
  (" -D " #key "=" + ::kiln::compat::arrayfire::detail::toString(value))

namespace kiln::compat::arrayfire {
// A namespace for each backend, so that one program can hold code built for several.
inline namespace KILN_ARRAYFIRE_SPACE {

#if defined(AF_CUDA)
/// The calling thread's active stream.
[[nodiscard]] inline CUstream getActiveStream() {
  return kiln::cuda::native(detail::activeStream(KILN_ARRAYFIRE_FLAVOUR));
}

/// Where and how a kernel is launched.
struct EnqueueArgs {
  /// A `dim3`, a Dim3 or a number.
  struct Size : Dim3 {
    using Dim3::Dim3;
    /// From anything with `x`, `y` and `z`.
    template <class D>
    requires requires(const D& size) { size.z; }
    Size(const D& size) : Dim3(size.x, size.y, size.z) {}
  };

  /// A launch of `blocks` blocks of `threads` threads on `stream`, after `events`.
  EnqueueArgs(Size blocks, Size threads, CUstream stream = nullptr, unsigned sharedBytes = 0,
              std::vector<CUevent> events = {})
      : mBlocks(blocks),
        mThreads(threads),
        mStream(stream),
        mSharedMemSize(sharedBytes),
        mEvents(std::move(events)) {}

  Size mBlocks;                  ///< The grid.
  Size mThreads;                 ///< The block.
  CUstream mStream;              ///< A stream of the active device.
  unsigned mSharedMemSize;       ///< Dynamic shared memory for each block.
  std::vector<CUevent> mEvents;  ///< What must be done first.
};

/// @cond
struct KernelTraits : kiln::detail::CudaTraits {
  using CudaTraits::launch;
  static void launch(const kiln::detail::KernelHandle& kernel, const EnqueueArgs& where,
                     std::span<const Argument> args) {
    const Stream& active = detail::activeStream(KILN_ARRAYFIRE_FLAVOUR);
    const Stream other = where.mStream == active.native()
                             ? Stream()
                             : kiln::cuda::adopt(active.device(), where.mStream);
    kiln::EnqueueArgs own(other == Stream() ? active : other, where.mBlocks, where.mThreads,
                          where.mSharedMemSize);
    for (CUevent event : where.mEvents)
      own.waitFor.push_back(kiln::cuda::adopt(active.device(), event));
    kernel.launch(own, args);
  }
};
/// @endcond

#elif defined(AF_OPENCL)
/// The queue of the calling thread's active stream.
[[nodiscard]] inline cl::CommandQueue& getQueue() {
  thread_local cl::CommandQueue queue;
  if (const Stream& active = detail::activeStream(KILN_ARRAYFIRE_FLAVOUR);
      queue() != active.native())
    queue = kiln::opencl::native(active);
  return queue;
}

/// @cond
struct KernelTraits : kiln::detail::OpenClTraits {
  using Pointer = cl::Buffer*;
  using OpenClTraits::toDevPtr;
  static DevPtr toDevPtr(const cl::Buffer* buffer) {
    return buffer != nullptr ? toDevPtr(*buffer) : DevPtr();
  }
  static Pointer fromDevPtr(const DevPtr& /*memory*/) noexcept { return nullptr; }
};
/// @endcond

#else
/// The calling thread's active stream.
[[nodiscard]] inline const Stream& getActiveStream() {
  return detail::activeStream(KILN_ARRAYFIRE_FLAVOUR);
}

/// Where and how a kernel is launched.
struct EnqueueArgs : kiln::EnqueueArgs {
  /// A launch of `blocks` blocks of `threads` threads on `stream`, after `events`.
  EnqueueArgs(Dim3 blocks, Dim3 threads, const Stream& stream = getActiveStream(),
              std::size_t bytes = 0, std::vector<Event> events = {})
      : kiln::EnqueueArgs(stream, blocks, threads, bytes, std::move(events)) {}
};

/// @cond
using KernelTraits = kiln::detail::AnyBackend;
/// @endcond
#endif

/// The KernelInterface that getKernel() returns.
using Kernel = kiln::detail::KernelOf<KernelTraits>;

/// Makes `stream`, and so its device, the calling thread's active one. Until then it is one that
/// all threads share, on the backend's first device. An empty Stream goes back to that.
inline void setActiveStream(Stream stream) {
  detail::setActiveStream(KILN_ARRAYFIRE_FLAVOUR, std::move(stream));
}

/// Lets every kernel `#include` `text` as `name`. It is copied, and replaces an earlier one of that
/// name.
inline void addHeader(const std::string& name, const Source& text) {
  detail::addHeader(KILN_ARRAYFIRE_FLAVOUR, name, text);
}

/// Puts a copy of `text` before the sources of every kernel, and `options` before its options.
inline void setPreamble(const Source& text, const detail::Options& options = {}) {
  detail::setPreamble(KILN_ARRAYFIRE_FLAVOUR, text, options);
}

/// The kernel `name` on the calling thread's active device. Each of `options` may hold several, as
/// in `" -D A=1 -D B"`. OpenCL and Vulkan have no templates, and ignore `templateArgs`.
[[nodiscard]] inline Kernel getKernel(std::string_view name, const detail::Items<Source>& sources,
                                      const detail::Items<TemplateArg>& templateArgs = {},
                                      const detail::Options& options = {},
                                      bool /*sourceIsJIT*/ = false) {
  return detail::getKernel(KILN_ARRAYFIRE_FLAVOUR, name, sources, templateArgs, options);
}

}  // namespace KILN_ARRAYFIRE_SPACE
}  // namespace kiln::compat::arrayfire

#undef KILN_ARRAYFIRE_SPACE
#undef KILN_ARRAYFIRE_FLAVOUR
