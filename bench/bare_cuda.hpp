#pragma once

#include <dlfcn.h>

#include <kiln/cuda.hpp>

#include "rows.hpp"

#define KILN_TEXT(name) #name
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KILN_DRIVER(name)        \
  const decltype(&::name) name = \
      reinterpret_cast<decltype(&::name)>(dlsym(library, KILN_TEXT(name)))
// NOLINTEND(bugprone-macro-parentheses)

namespace bench {

/// The driver is not linked, so that the benchmark starts where there is none.
struct CudaDriver {
  /// Throws unless `result` is a success.
  static void check(int result);

  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  KILN_DRIVER(cuInit);
  KILN_DRIVER(cuDevicePrimaryCtxRetain);
  KILN_DRIVER(cuCtxSetCurrent);
  KILN_DRIVER(cuModuleLoadData);
  KILN_DRIVER(cuModuleGetFunction);
  KILN_DRIVER(cuLaunchKernel);
  KILN_DRIVER(cuStreamSynchronize);
  KILN_DRIVER(cuStreamBeginCapture);
  KILN_DRIVER(cuStreamEndCapture);
  KILN_DRIVER(cuGraphInstantiateWithFlags);
  KILN_DRIVER(cuGraphLaunch);
  KILN_DRIVER(cuMemHostAlloc);
  KILN_DRIVER(cuMemFreeHost);
  KILN_DRIVER(cuMemcpyHtoDAsync);
  KILN_DRIVER(cuMemcpyDtoHAsync);
};

}  // namespace bench
