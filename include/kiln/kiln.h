#ifndef KILN_KILN_H
#define KILN_KILN_H

/// @file
/// Kiln for C99, and for bindings to other languages. Each call does what its C++ counterpart does.
///
/// - A call returns a status, and lets no exception out. A null pointer, or a handle of another
///   type, is KILN_INVALID_ARGUMENT unless the call allows it. A failed call gives a null handle.
/// - Give each handle to its `_destroy` call once, in any order. Those accept null.
/// - Any thread may use a handle, but none may use a config or a request while that is changed.
/// - Text is UTF-8 and ends with a zero. Kiln copies all that it is given.
/// - Zero a struct that begins with `size`, and set that to its `sizeof`. Later releases add
///   fields only at its end, and zero then means what it did before.

#include <stddef.h>
#include <stdint.h>

/// @cond
#if defined(_WIN32) && defined(KILN_EXPORTING)
#define KILN_C_API __declspec(dllexport)
#elif defined(_WIN32)
#define KILN_C_API
#else
#define KILN_C_API __attribute__((visibility("default")))
#endif
#ifdef __cplusplus
extern "C" {
#endif
/// @endcond

/// @name Errors
/// @{

/// What a call returns: one of #kiln_statuses. Later releases may add values.
typedef int32_t kiln_status;

/// The values of #kiln_status.
enum kiln_statuses {
  KILN_OK = 0,                ///< No failure.
  KILN_INVALID_ARGUMENT = 1,  ///< The call or a setting is wrong.
  KILN_NOT_FOUND = 2,         ///< No such device, kernel, variable or file.
  KILN_COMPILE_FAILED = 3,    ///< The compiler refused the source, crashed or ran out of time.
  KILN_NOT_CACHED = 4,        ///< The kernel is in no cache and compiling is off.
  KILN_NOT_SUPPORTED = 5,     ///< The backend lacks the feature.
  KILN_UNAVAILABLE = 6,       ///< A driver or a compiler is missing.
  KILN_OUT_OF_MEMORY = 7,     ///< An allocation does not fit.
  KILN_LIMIT_EXCEEDED = 8,    ///< An input is past one of Kiln's stated limits.
  KILN_DEVICE_FAILURE = 9,    ///< The driver or the device reported a fault.
  KILN_IO = 10,               ///< A file or a server could not be read or written.
  KILN_DAMAGED_DATA = 11,     ///< Stored data is not what Kiln wrote.
  KILN_EXTERNAL = 12,         ///< Code outside Kiln failed.
  KILN_CANCELLED = 13         ///< kiln_future_cancel() was called.
};

/// What this thread's latest failure says. It is never null, and lasts until its next failure.
KILN_C_API const char* kiln_error_message(void);
/// The compiler's output in that failure, or empty text.
KILN_C_API const char* kiln_error_log(void);
/// The `CUresult`, `hipError_t`, `cl_int` or `VkResult` behind that failure, or 0.
KILN_C_API int32_t kiln_error_driver_code(void);
/// The library's version, such as `1.1.0`.
KILN_C_API const char* kiln_version(void);

/// @}
/// @name Handles
/// @{

typedef struct kiln_config kiln_config;    ///< The settings for an engine.
typedef struct kiln_engine kiln_engine;    ///< The caches, the workers and the devices.
typedef struct kiln_device kiln_device;    ///< One device, as an engine sees it.
typedef struct kiln_stream kiln_stream;    ///< An ordered queue of work on one device.
typedef struct kiln_event kiln_event;      ///< A point in a stream's work.
typedef struct kiln_memory kiln_memory;    ///< A range of device memory.
typedef struct kiln_request kiln_request;  ///< The sources and options of a build.
typedef struct kiln_future kiln_future;    ///< A kernel that is being fetched or built.
typedef struct kiln_program kiln_program;  ///< One loaded build, with all its kernels.
typedef struct kiln_kernel kiln_kernel;    ///< A kernel that can be launched.
typedef struct kiln_bytes kiln_bytes;      ///< Bytes that Kiln has made.

/// @}
/// @name Settings
/// @{

/// Settings as the `KILN_` variables give them, or with `read_environment` 0, the defaults.
KILN_C_API kiln_status kiln_config_create(int32_t read_environment, kiln_config** config);
/// Sets what the variable `name` would, as in `("KILN_JOBS", "4")`.
KILN_C_API kiln_status kiln_config_set(kiln_config* config, const char* name, const char* value);
/// Takes a message. `level` runs from 0 for `trace` to 4 for `error`.
typedef void (*kiln_log_function)(void* user_data, int32_t level, const char* message);
/// Sends messages to `function`, from any thread, until the engine and all that it made are
/// destroyed. Null means standard error.
KILN_C_API kiln_status kiln_config_set_log(kiln_config* config, kiln_log_function function,
                                           void* user_data);
/// Frees the settings. An engine has its own copy.
KILN_C_API kiln_status kiln_config_destroy(kiln_config* config);

/// @}
/// @name Engines
/// @{

/// An engine's counts since it was made.
typedef struct kiln_stats {
  size_t size;               ///< `sizeof(kiln_stats)`.
  uint64_t compiles;         ///< Successful compiles of what was asked for.
  uint64_t failed_compiles;  ///< Compiles that failed.
  uint64_t memory_hits;      ///< Requests served from memory.
  uint64_t disk_hits;        ///< Binaries read from the disk cache.
  uint64_t bundle_hits;      ///< Binaries read from a bundle.
  uint64_t remote_hits;      ///< Binaries fetched from a remote.
  uint64_t evictions;        ///< Kernels dropped from memory.
  uint64_t workers_started;  ///< Worker processes started.
  uint64_t guesses;          ///< Compiles that prediction has started.
  uint64_t used_guesses;     ///< Those of them that have answered a request.
} kiln_stats;

/// Makes an engine. Null `config` means the settings of the environment.
KILN_C_API kiln_status kiln_engine_create(const kiln_config* config, kiln_engine** engine);
/// Fills in `stats`.
KILN_C_API kiln_status kiln_engine_stats(const kiln_engine* engine, kiln_stats* stats);
/// Builds `request` into the caches for a device, or for a target such as `cuda:sm_90`.
KILN_C_API kiln_status kiln_engine_compile(const kiln_engine* engine, const char* target,
                                           const kiln_request* request);
/// Adds the bundle in a file.
KILN_C_API kiln_status kiln_engine_add_bundle_file(const kiln_engine* engine, const char* path);
/// Adds a bundle that is in memory.
KILN_C_API kiln_status kiln_engine_add_bundle(const kiln_engine* engine, const void* data,
                                              size_t bytes);
/// Makes a bundle of the builds that the engine has compiled or fetched.
KILN_C_API kiln_status kiln_engine_export_bundle(const kiln_engine* engine, kiln_bytes** bundle);
/// Stops the engine's background builds. What it has made stays usable.
KILN_C_API kiln_status kiln_engine_destroy(kiln_engine* engine);

/// Where the bytes are, until they are destroyed, and how many there are.
KILN_C_API kiln_status kiln_bytes_data(const kiln_bytes* bytes, const void** data, size_t* count);
/// Frees the bytes.
KILN_C_API kiln_status kiln_bytes_destroy(kiln_bytes* bytes);

/// @}
/// @name Devices
/// @{

/// What a device is, and its limits. Its text lasts as long as the handle that it came from.
typedef struct kiln_device_info {
  size_t size;                 ///< `sizeof(kiln_device_info)`.
  const char* id;              ///< What kiln_device_open() takes, such as `cuda:0`.
  const char* backend;         ///< `cuda`, `hip`, `opencl`, `vulkan` or `host`.
  const char* name;            ///< The product's name.
  const char* target;          ///< What its kernels are compiled for, such as `sm_90`.
  uint64_t memory_bytes;       ///< Its memory, or 0 if that is unknown.
  uint64_t max_shared_bytes;   ///< The shared memory that a block may have.
  uint32_t compute_units;      ///< Multiprocessors, compute units or cores.
  uint32_t max_block_threads;  ///< The threads that a block may have.
  int32_t is_gpu;              ///< 0 for a device that runs on the CPU.
  int32_t has_double;          ///< Whether its kernels may use `double`.
} kiln_device_info;

/// The number of usable devices.
KILN_C_API kiln_status kiln_engine_device_count(const kiln_engine* engine, size_t* count);
/// Describes one of them without opening it.
KILN_C_API kiln_status kiln_engine_describe_device(const kiln_engine* engine, size_t index,
                                                   kiln_device_info* info);
/// Opens the device `id`, such as `cuda:0` or `host`. Null means the default device.
KILN_C_API kiln_status kiln_device_open(const kiln_engine* engine, const char* id,
                                        kiln_device** device);
/// A device that works in the caller's `CUcontext`.
KILN_C_API kiln_status kiln_device_adopt_cuda(const kiln_engine* engine, void* context,
                                              kiln_device** device);
/// A device that works in the caller's `hipCtx_t`.
KILN_C_API kiln_status kiln_device_adopt_hip(const kiln_engine* engine, void* context,
                                             kiln_device** device);
/// A device that works in the caller's `cl_context`, on a `cl_device_id` of it.
KILN_C_API kiln_status kiln_device_adopt_opencl(const kiln_engine* engine, void* context,
                                                void* device_id, kiln_device** device);
/// Fills in `info`.
KILN_C_API kiln_status kiln_device_describe(const kiln_device* device, kiln_device_info* info);
/// The driver's handle of the device's context, or null on the host.
KILN_C_API kiln_status kiln_device_native(const kiln_device* device, void** context);
/// Starts to load the profile or bundle at `path` in the background. Null means all bundles.
KILN_C_API kiln_status kiln_device_preload(const kiln_device* device, const char* path);
/// Waits for the work on all of the device's streams.
KILN_C_API kiln_status kiln_device_sync(const kiln_device* device);
/// Frees the handle. What was made on the device stays usable.
KILN_C_API kiln_status kiln_device_destroy(kiln_device* device);

/// @}
/// @name Memory
/// @{

/// Allocates uninitialised memory from the device's pool.
KILN_C_API kiln_status kiln_memory_allocate(const kiln_device* device, size_t bytes,
                                            kiln_memory** memory);
/// Refers to the caller's device pointer, `cl_mem` or host pointer, and never frees it.
KILN_C_API kiln_status kiln_memory_adopt(const kiln_device* device, void* native, size_t bytes,
                                         kiln_memory** memory);
/// A part of `memory`, which keeps the whole alive.
KILN_C_API kiln_status kiln_memory_slice(const kiln_memory* memory, size_t offset, size_t bytes,
                                         kiln_memory** slice);
/// The number of its bytes.
KILN_C_API kiln_status kiln_memory_size(const kiln_memory* memory, size_t* bytes);
/// Its address or `cl_mem`, and the bytes from there to its start.
KILN_C_API kiln_status kiln_memory_native(const kiln_memory* memory, void** native, size_t* offset);
/// Frees the handle without waiting. The memory is reused only after the work queued on it.
KILN_C_API kiln_status kiln_memory_destroy(kiln_memory* memory);

/// @}
/// @name Streams and events
/// @{

/// Makes a stream, which does not synchronise with any other.
KILN_C_API kiln_status kiln_stream_create(const kiln_device* device, kiln_stream** stream);
/// A stream that queues on the caller's `CUstream`, `hipStream_t` or `cl_command_queue`, which must
/// outlive it. On CUDA and HIP, null is the legacy stream.
KILN_C_API kiln_status kiln_stream_adopt(const kiln_device* device, void* native,
                                         kiln_stream** stream);
/// The driver's handle, or null on the host. It flushes the stream first.
KILN_C_API kiln_status kiln_stream_native(const kiln_stream* stream, void** native);
/// Copies `bytes` to the start of `to`, and returns once `from` is free to use.
KILN_C_API kiln_status kiln_stream_upload(const kiln_stream* stream, const void* from,
                                          const kiln_memory* to, size_t bytes);
/// Copies the first `bytes` of `from`, and returns once they have arrived.
KILN_C_API kiln_status kiln_stream_download(const kiln_stream* stream, const kiln_memory* from,
                                            void* to, size_t bytes);
/// Queues a copy of the first `bytes` of `from` to the start of `to`.
KILN_C_API kiln_status kiln_stream_copy(const kiln_stream* stream, const kiln_memory* from,
                                        const kiln_memory* to, size_t bytes);
/// Queues setting every byte of `to`.
KILN_C_API kiln_status kiln_stream_memset(const kiln_stream* stream, const kiln_memory* to,
                                          uint8_t byte);
/// Moves `event` to the end of the work queued so far.
KILN_C_API kiln_status kiln_stream_record(const kiln_stream* stream, const kiln_event* event);
/// Holds later work back until `event` is done.
KILN_C_API kiln_status kiln_stream_wait(const kiln_stream* stream, const kiln_event* event);
/// Hands the work that waits for deferred kernels to the driver, once they are built.
KILN_C_API kiln_status kiln_stream_flush(const kiln_stream* stream);
/// Waits for all queued work. Returns the stream's first asynchronous error, and forgets it.
KILN_C_API kiln_status kiln_stream_sync(const kiln_stream* stream);
/// Frees the handle, and waits for the stream's work unless it is an adopted one.
KILN_C_API kiln_status kiln_stream_destroy(kiln_stream* stream);

/// Makes an event.
KILN_C_API kiln_status kiln_event_create(const kiln_device* device, kiln_event** event);
/// An event that follows the caller's `CUevent`, `hipEvent_t` or `cl_event`, which must outlive it.
KILN_C_API kiln_status kiln_event_adopt(const kiln_device* device, void* native,
                                        kiln_event** event);
/// Whether the work before it has finished.
KILN_C_API kiln_status kiln_event_is_done(const kiln_event* event, int32_t* is_done);
/// Waits for the work before it.
KILN_C_API kiln_status kiln_event_sync(const kiln_event* event);
/// Waits for both events, and gives the device's time from `start` to `event`.
KILN_C_API kiln_status kiln_event_seconds_since(const kiln_event* event, const kiln_event* start,
                                                double* seconds);
/// Frees the handle.
KILN_C_API kiln_status kiln_event_destroy(kiln_event* event);

/// @}
/// @name Builds
/// @{

/// Makes a request with no sources. Keep it for later calls, since adding a text hashes it.
KILN_C_API kiln_status kiln_request_create(kiln_request** request);
/// Adds a source of `bytes` bytes, after the others. `name` is its file name in messages.
KILN_C_API kiln_status kiln_request_add_source(kiln_request* request, const char* name,
                                               const char* text, size_t bytes);
/// Adds a header that the sources can `#include` by `name`.
KILN_C_API kiln_status kiln_request_add_header(kiln_request* request, const char* name,
                                               const char* text, size_t bytes);
/// Defines the macro `name` as a line of source text.
KILN_C_API kiln_status kiln_request_define(kiln_request* request, const char* name,
                                           const char* value);
/// Searches `folder` for headers.
KILN_C_API kiln_status kiln_request_add_include_dir(kiln_request* request, const char* folder);
/// Adds an option for the device's compiler, or several.
KILN_C_API kiln_status kiln_request_add_option(kiln_request* request, const char* option);
/// Names a template instance, such as `k<float, 4>`, for kiln_program_get() and
/// kiln_engine_compile().
KILN_C_API kiln_status kiln_request_add_instance(kiln_request* request, const char* name);
/// Links the one source of `part`, with the options that `part` has now.
KILN_C_API kiln_status kiln_request_link(kiln_request* request, const kiln_request* part);
/// Links compiled code, which messages call `name`.
KILN_C_API kiln_status kiln_request_link_code(kiln_request* request, const char* name,
                                              const void* code, size_t bytes);
/// Frees the request. Builds that it has started go on.
KILN_C_API kiln_status kiln_request_destroy(kiln_request* request);

/// The kernel `name`, such as `fill` or `saxpy<float, 4>`: from memory, a cache or the compiler.
KILN_C_API kiln_status kiln_kernel_get(const kiln_device* device, const kiln_request* request,
                                       const char* name, kiln_kernel** kernel);
/// Starts that in the background. `future` may be null, since a later kiln_kernel_get() joins the
/// build. A failure shows in either way of getting the kernel.
KILN_C_API kiln_status kiln_kernel_prefetch(const kiln_device* device, const kiln_request* request,
                                            const char* name, kiln_future** future);
/// Waits for at most `milliseconds`, and says whether kiln_future_get() would return at once.
KILN_C_API kiln_status kiln_future_wait_for(const kiln_future* future, uint32_t milliseconds,
                                            int32_t* is_ready);
/// Waits for the kernel, which moves to the head of the queue.
KILN_C_API kiln_status kiln_future_get(const kiln_future* future, kiln_kernel** kernel);
/// Gives the build up, unless it is ready. That also ends a wait for it on another thread.
KILN_C_API kiln_status kiln_future_cancel(const kiln_future* future);
/// Frees the handle. The build goes on.
KILN_C_API kiln_status kiln_future_destroy(kiln_future* future);

/// One build with all kernels of `request` that are no templates, and its instances.
KILN_C_API kiln_status kiln_program_get(const kiln_device* device, const kiln_request* request,
                                        kiln_program** program);
/// The program's kernel `name`. Its kernels share its variables.
KILN_C_API kiln_status kiln_program_kernel(const kiln_program* program, const char* name,
                                           kiln_kernel** kernel);
/// Frees the handle. Its kernels stay usable.
KILN_C_API kiln_status kiln_program_destroy(kiln_program* program);

/// @}
/// @name Kernels and launches
/// @{

/// The type of a value, or of the elements of memory.
enum kiln_scalars {
  KILN_SCALAR_UNKNOWN = 0,   ///< Any other type. Only its size is checked.
  KILN_SCALAR_BOOL = 1,      ///< `bool`.
  KILN_SCALAR_INT8 = 2,      ///< `int8_t`.
  KILN_SCALAR_UINT8 = 3,     ///< `uint8_t`.
  KILN_SCALAR_INT16 = 4,     ///< `int16_t`.
  KILN_SCALAR_UINT16 = 5,    ///< `uint16_t`.
  KILN_SCALAR_INT32 = 6,     ///< `int32_t`.
  KILN_SCALAR_UINT32 = 7,    ///< `uint32_t`.
  KILN_SCALAR_INT64 = 8,     ///< `int64_t`.
  KILN_SCALAR_UINT64 = 9,    ///< `uint64_t`.
  KILN_SCALAR_FLOAT32 = 10,  ///< `float`.
  KILN_SCALAR_FLOAT64 = 11   ///< `double`.
};

/// What the `data` of a #kiln_argument is.
enum kiln_argument_kinds {
  KILN_ARGUMENT_VALUE = 0,    ///< The address of a value, which is copied.
  KILN_ARGUMENT_BUFFER = 1,   ///< A #kiln_memory, or null for a null pointer.
  KILN_ARGUMENT_ADDRESS = 2,  ///< A raw device pointer, which OpenCL does not have.
  KILN_ARGUMENT_LOCAL = 3     ///< Ignored: the argument is `bytes` of OpenCL's `__local` memory.
};

/// One argument of a launch. It is passed in arrays, so it will never grow.
typedef struct kiln_argument {
  int32_t kind;      ///< One of #kiln_argument_kinds.
  int32_t scalar;    ///< One of #kiln_scalars.
  const void* data;  ///< See `kind`.
  size_t bytes;  ///< The size of local memory, or of a value of KILN_SCALAR_UNKNOWN; else unused.
} kiln_argument;

/// The shape of a launch. Along the second and third axes, 0 means 1.
typedef struct kiln_launch_shape {
  size_t size;           ///< `sizeof(kiln_launch_shape)`.
  uint32_t grid[3];      ///< Blocks. A first size of 0 launches nothing.
  uint32_t block[3];     ///< Threads in each block.
  size_t shared_bytes;   ///< Dynamic shared memory for each block.
  uint32_t cluster[3];   ///< CUDA: blocks in a cluster, or zeros.
  uint32_t cooperative;  ///< CUDA and HIP: 1 if the blocks synchronise as a grid.
} kiln_launch_shape;

/// Where a binary came from.
enum kiln_origins {
  KILN_ORIGIN_COMPILED = 0,  ///< The compiler.
  KILN_ORIGIN_MEMORY = 1,    ///< The engine had it already.
  KILN_ORIGIN_DISK = 2,      ///< The disk cache.
  KILN_ORIGIN_BUNDLE = 3,    ///< A bundle.
  KILN_ORIGIN_REMOTE = 4     ///< A remote cache.
};

/// What is known of a kernel. Its text lasts as long as the kernel's handle.
typedef struct kiln_kernel_info {
  size_t size;                 ///< `sizeof(kiln_kernel_info)`.
  void* native;                ///< The driver's handle.
  const char* log;             ///< The compiler's warnings, also after a cache hit.
  int32_t origin;              ///< One of #kiln_origins.
  int32_t parameter_count;     ///< How many it has, or -1 if they are unknown.
  uint32_t max_block_threads;  ///< The largest block that it can run with.
  uint32_t registers;          ///< Registers for each thread, or 0.
  size_t static_shared_bytes;  ///< The shared memory that it declares.
} kiln_kernel_info;

/// One parameter of a kernel. Its text lasts as long as the kernel's handle.
typedef struct kiln_parameter_info {
  size_t size;           ///< `sizeof(kiln_parameter_info)`.
  const char* name;      ///< Its name, or empty text.
  const char* spelling;  ///< Its type as text, or empty text.
  int32_t kind;          ///< One of #kiln_argument_kinds, or -1 if that is unknown.
  int32_t scalar;        ///< One of #kiln_scalars.
  size_t bytes;          ///< The bytes that it takes, or 0.
} kiln_parameter_info;

/// Checks the `count` arguments against the kernel's parameters, and queues a launch.
KILN_C_API kiln_status kiln_kernel_launch(const kiln_kernel* kernel, const kiln_stream* stream,
                                          const kiln_launch_shape* shape,
                                          const kiln_argument* arguments, size_t count);
/// The memory of the module's variable `name`. It keeps the module loaded.
KILN_C_API kiln_status kiln_kernel_variable(const kiln_kernel* kernel, const char* name,
                                            kiln_memory** variable);
/// Fills in `info`. It waits for a deferred kernel.
KILN_C_API kiln_status kiln_kernel_describe(const kiln_kernel* kernel, kiln_kernel_info* info);
/// Describes the parameter `index`, which counts from 0.
KILN_C_API kiln_status kiln_kernel_describe_parameter(const kiln_kernel* kernel, size_t index,
                                                      kiln_parameter_info* info);
/// Frees the handle. Launches that are queued still run.
KILN_C_API kiln_status kiln_kernel_destroy(kiln_kernel* kernel);

/// @}

#ifdef __cplusplus
}
#endif

#endif
