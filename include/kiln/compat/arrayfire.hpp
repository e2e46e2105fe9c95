#pragma once

/// @file
/// Lets kernel wrappers that were written for ArrayFire's kernel cache run on Kiln. As there,
/// `AF_CUDA` or `AF_OPENCL` chooses the backend's own types, and then needs that vendor's headers.
/// With neither, the types are Kiln's, on any device. It is C++17, but what names Kiln's Engine or
/// Stream needs C++20. docs/migrating.md has the steps.

#include <array>
#include <kiln/detail/arrayfire.hpp>
#include <kiln/detail/per_thread.hpp>

/// @cond
#if defined(AF_CUDA)
#include <cuda.h>
#define KILN_ARRAYFIRE_SPACE on_cuda
#define KILN_ARRAYFIRE_FLAVOUR kiln::detail::arrayfire::Flavour::cuda
#elif defined(AF_OPENCL)
#include <kiln/detail/opencl_launch.hpp>
#define KILN_ARRAYFIRE_SPACE on_opencl
#define KILN_ARRAYFIRE_FLAVOUR kiln::detail::arrayfire::Flavour::opencl
#else
#define KILN_ARRAYFIRE_SPACE on_any
#define KILN_ARRAYFIRE_FLAVOUR kiln::detail::arrayfire::Flavour::any
#endif

#if __cplusplus >= 202002L
#include <kiln/kiln.hpp>
#if defined(AF_CUDA)
#include <kiln/cuda.hpp>
#elif defined(AF_OPENCL)
#include <kiln/opencl.hpp>
#endif
#endif
/// @endcond

/// The template arguments of a kernel.
#define TemplateArgs(...) ::kiln::templateArgs(__VA_ARGS__)
/// `" -D X"`.
#define DefineKey(key) ::std::string(" -D " #key)
/// The same for a name that is known at run time.
#define DefineKeyFromStr(key) (" -D " + ::std::string(key))
/// `" -D X=4"`, from a variable `X` that is 4.
#define DefineValue(value) (" -D " #value "=" + ::kiln::detail::arrayfire::toString(value))
/// `" -D K=v"`.
#define DefineKeyValue(key, value) (" -D " #key "=" + ::kiln::detail::arrayfire::toString(value))

// It has no member called `detail`, since a library brings all of its names into its own namespace.
namespace kiln::compat::arrayfire {
// A namespace for each backend, so that one program can hold code built for several.
inline namespace KILN_ARRAYFIRE_SPACE {

#if defined(AF_CUDA)
/// The calling thread's active stream. It flushes that first.
[[nodiscard]] inline CUstream getActiveStream() {
  return static_cast<CUstream>(kiln::detail::arrayfire::activeNativeStream(KILN_ARRAYFIRE_FLAVOUR));
}

/// Where and how a kernel is launched.
struct EnqueueArgs {
  /// A `dim3`, a Dim3 or a number.
  struct Size : Dim3 {
    using Dim3::Dim3;
    /// From anything with `x`, `y` and `z`.
    template <class D, class = decltype(std::declval<const D&>().z)>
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

#elif defined(AF_OPENCL)
/// The queue of the calling thread's active stream. It flushes that first.
[[nodiscard]] inline cl::CommandQueue& getQueue() {
  auto& queue = kiln::detail::ofThisThread<cl::CommandQueue>();
  if (NativeHandle active = kiln::detail::arrayfire::activeNativeStream(KILN_ARRAYFIRE_FLAVOUR);
      queue() != active)
    queue = cl::CommandQueue(static_cast<cl_command_queue>(active), true);
  return queue;
}

#else
/// The calling thread's active stream.
[[nodiscard]] inline const Stream& getActiveStream() {
  return kiln::detail::arrayfire::activeStream(KILN_ARRAYFIRE_FLAVOUR);
}

#if __cplusplus >= 202002L
/// Where and how a kernel is launched.
struct EnqueueArgs : kiln::EnqueueArgs {
  /// A launch of `blocks` blocks of `threads` threads on `stream`, after `events`.
  EnqueueArgs(Dim3 blocks, Dim3 threads, const Stream& stream = getActiveStream(),
              std::size_t bytes = 0, std::vector<Event> events = {})
      : kiln::EnqueueArgs(stream, blocks, threads, bytes, std::move(events)) {}
};
#endif
#endif

/// What getKernel() returns. Its members are those of a KernelInterface, and in C++20 it converts
/// to one.
class Kernel {
 public:
#if defined(AF_CUDA)
  using ModuleType = CUmodule;     ///< The native module handle.
  using KernelType = CUfunction;   ///< The native kernel handle.
  using DevPtrType = CUdeviceptr;  ///< How it names device memory.
#elif defined(AF_OPENCL)
  using ModuleType = cl::Program;
  using KernelType = cl::Kernel;
  using DevPtrType = cl::Buffer*;
#else
  using ModuleType = NativeHandle;
  using KernelType = NativeHandle;
  using DevPtrType = DevPtr;
#endif

  /// No kernel. Using it throws.
  Kernel() = default;
  /// @cond
  explicit Kernel(kiln::detail::arrayfire::SharedKernel shared) : shared_(std::move(shared)) {}
  /// @endcond

  /// Launches the kernel, after checking `args` against its signature. Except on OpenCL, an integer
  /// of another size is converted if its parameter can hold it.
  template <class Where, class... Args>
  void operator()(const Where& where, const Args&... args) const {
    const std::array<Argument, sizeof...(Args)> erased{erase(args)...};
    launch(where, erased.data(), erased.size());
  }

  /// The native kernel handle. On OpenCL each getKernel() has its own, so you may set its
  /// arguments.
  [[nodiscard]] KernelType get() const {
#if defined(AF_OPENCL)
    return cl::Kernel(static_cast<cl_kernel>(shared_.ownOpenClKernel()), true);
#else
    return static_cast<KernelType>(shared_.nativeKernel());
#endif
  }

  /// The native module handle.
  [[nodiscard]] ModuleType getModuleHandle() const {
#if defined(AF_OPENCL)
    return cl::Program(static_cast<cl_program>(shared_.nativeModule()), true);
#else
    return static_cast<ModuleType>(shared_.nativeModule());
#endif
  }

  /// The module's variable `name`. Throws if there is none. Null on OpenCL.
  [[nodiscard]] DevPtrType getDevPtr([[maybe_unused]] std::string_view name) const {
#if defined(AF_CUDA)
    return reinterpret_cast<std::uintptr_t>(shared_.findVariable(name).address());
#elif defined(AF_OPENCL)
    return nullptr;
#else
    return shared_.findVariable(name);
#endif
  }

  /// Queues a copy of `bytes` bytes of device memory into read-only memory.
  template <class To, class From>
  void copyToReadOnly(const To& dst, const From& src, std::size_t bytes) const {
    shared_.upload(memoryAt(dst), memoryAt(src), bytes);
  }
  /// Queues writing `*value` to the `int` at `dst`. `syncCopy` also waits for the write.
  template <class To>
  void setFlag(const To& dst, const int* value, bool syncCopy = false) const {
    shared_.writeFlag(memoryAt(dst), value, syncCopy);
  }
  /// Waits for the launches made so far, and reads the `int` at `src`.
  template <class From>
  [[nodiscard]] int getFlag(const From& src) const {
    return shared_.readFlag(memoryAt(src));
  }

#if __cplusplus >= 202002L
  /// The same kernel as a kiln::Kernel, or as its backend's.
  template <class M, class K, class E, class D>
  operator KernelInterface<M, K, E, D>() const {
    return KernelInterface<M, K, E, D>(E(shared_.handle()));
  }
#endif

 private:
  template <class T>
  static Argument erase(const T& value) {
#if defined(AF_OPENCL)
    if constexpr (std::is_base_of_v<cl::Image, T>)
      return kiln::detail::imageArgument(value);
    else
#endif
      return argument(value);
  }

  static DevPtr memoryAt(const DevPtr& memory) noexcept { return memory; }
#if defined(AF_OPENCL)
  static DevPtr memoryAt(const cl::Buffer& buffer) { return kiln::detail::wholeBuffer(buffer); }
  static DevPtr memoryAt(const cl::Buffer* buffer) {
    return buffer != nullptr ? memoryAt(*buffer) : DevPtr();
  }
  void launch(const cl::EnqueueArgs& where, const Argument* args, std::size_t count) const {
    kiln::detail::launchOpenCl(shared_.handle(),
                               cl::KernelFunctor<kiln::detail::OpenClRange>::rangeOf(where), args,
                               count);
  }
#else
  static DevPtr memoryAt(const void* address) noexcept { return {const_cast<void*>(address)}; }
#endif
#if defined(AF_CUDA)
  static DevPtr memoryAt(CUdeviceptr address) noexcept {
    return {reinterpret_cast<void*>(address)};  // NOLINT(performance-no-int-to-ptr)
  }
  void launch(const EnqueueArgs& where, const Argument* args, std::size_t count) const {
    shared_.launch(
        kiln::detail::arrayfire::CudaLaunch{where.mBlocks,
                                            where.mThreads,
                                            where.mSharedMemSize,
                                            where.mStream,
                                            {where.mEvents.begin(), where.mEvents.end()}},
        args, count);
  }
#endif
  void launch(const kiln::EnqueueArgs& where, const Argument* args, std::size_t count) const {
    shared_.launch(where, args, count);
  }

  kiln::detail::arrayfire::SharedKernel shared_;
};

/// A build that findModule() has found. It stays loaded for good.
class Module {
 public:
  /// No module.
  Module() = default;
  /// @cond
  explicit Module(kiln::detail::arrayfire::SharedKernel shared) : shared_(std::move(shared)) {}
  /// @endcond

  /// Whether there is one.
  explicit operator bool() const noexcept { return static_cast<bool>(shared_); }
  /// The native module handle.
  [[nodiscard]] Kernel::ModuleType get() const { return Kernel(shared_).getModuleHandle(); }

 private:
  friend Kernel getKernel(const Module& /*module*/, std::string_view /*name*/,
                          bool /*sourceWasJIT*/);

  kiln::detail::arrayfire::SharedKernel shared_;
};

#if defined(AF_CUDA) || defined(AF_OPENCL)
/// Has Kiln call `ask`, on the calling thread, whenever it needs that thread's active stream: a
/// `CUstream` or a `cl_command_queue`. Kiln then works in that stream's context, and needs no
/// setActiveStream().
inline void setActiveStreamFunction(std::function<NativeHandle()> ask) {
  kiln::detail::arrayfire::askLibraryForStream(KILN_ARRAYFIRE_FLAVOUR, std::move(ask));
}
#endif

/// Makes `stream`, and so its device, the calling thread's active one. An empty Stream undoes that.
/// A thread with none of its own asks the library, or else takes the first that any thread has set,
/// or else one that all threads share, on the backend's first device.
inline void setActiveStream(const Stream& stream) {
  kiln::detail::arrayfire::setActiveStream(KILN_ARRAYFIRE_FLAVOUR, stream);
}

/// As Stream::flush on the active stream. With `KILN_DEFER=on`, call it before all other work
/// there.
inline void flush() { kiln::detail::arrayfire::flush(KILN_ARRAYFIRE_FLAVOUR); }

/// Lets every kernel `#include` `text` as `name`. It is copied, and replaces an earlier one of that
/// name.
inline void addHeader(const std::string& name, const Source& text) {
  kiln::detail::arrayfire::addHeader(KILN_ARRAYFIRE_FLAVOUR, name, text);
}

/// Puts a copy of `text` before the sources of every kernel, and `options` before its options.
inline void setPreamble(const Source& text, const kiln::detail::arrayfire::Options& options = {}) {
  kiln::detail::arrayfire::setPreamble(KILN_ARRAYFIRE_FLAVOUR, text, options);
}

/// The same with a preamble for each device. `make` is called on a thread whose active device that
/// is, before its first kernel.
inline void setPreambleFunction(std::function<Preamble()> make) {
  kiln::detail::arrayfire::setPreamble(KILN_ARRAYFIRE_FLAVOUR, std::move(make));
}

/// Says how the library hashes a kernel's name for findModule(), if not with deterministicHash().
inline void setNameHash(std::function<std::size_t(const std::string&)> hash) {
  kiln::detail::arrayfire::setNameHash(KILN_ARRAYFIRE_FLAVOUR, std::move(hash));
}

/// The kernel `name` on the calling thread's active device. Each of `options` may hold several, as
/// in `" -D A=1 -D B"`. On OpenCL and Vulkan it ignores `templateArgs`. With
/// `sourceIsJIT`, the name stands for the source, and findModule() will find it.
[[nodiscard]] inline Kernel getKernel(
    std::string_view name, const kiln::detail::arrayfire::Items<Source>& sources,
    const kiln::detail::arrayfire::Items<TemplateArg>& templateArgs = {},
    const kiln::detail::arrayfire::Options& options = {}, bool sourceIsJIT = false) {
  return Kernel(kiln::detail::arrayfire::getKernel(KILN_ARRAYFIRE_FLAVOUR, name, sources, {},
                                                   templateArgs, options, sourceIsJIT));
}

/// The same for Kiln's own sources, which may be lazy.
template <class = void>  // So that a braced list that could be either goes to the other one.
[[nodiscard]] Kernel getKernel(std::string_view name,
                               const kiln::detail::arrayfire::Items<kiln::Source>& sources,
                               const kiln::detail::arrayfire::Items<TemplateArg>& templateArgs = {},
                               const kiln::detail::arrayfire::Options& options = {},
                               bool sourceIsJIT = false) {
  return Kernel(kiln::detail::arrayfire::getKernel(KILN_ARRAYFIRE_FLAVOUR, name, {}, sources,
                                                   templateArgs, options, sourceIsJIT));
}

/// The build of the JIT kernel whose name has the hash `key`, if getKernel() has given that on the
/// calling thread's active device. The number of that device is not needed.
[[nodiscard]] inline Module findModule(int /*device*/, std::size_t key) {
  return Module(kiln::detail::arrayfire::findJitKernel(KILN_ARRAYFIRE_FLAVOUR, key));
}

/// The kernel `name` of `module`.
[[nodiscard]] inline Kernel getKernel(const Module& module, std::string_view name,
                                      bool /*sourceWasJIT*/ = true) {
  return Kernel(module.shared_.sibling(name));
}

}  // namespace KILN_ARRAYFIRE_SPACE
}  // namespace kiln::compat::arrayfire

#undef KILN_ARRAYFIRE_SPACE
#undef KILN_ARRAYFIRE_FLAVOUR
