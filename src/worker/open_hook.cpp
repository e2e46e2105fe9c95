// Defines fopen for the whole worker, so that OpenWatch sees which files NVRTC reads.

#include <dlfcn.h>

#include <cerrno>

#include "compile/open_watch.hpp"

namespace {

void* openAndReport(const char* function, const char* path, const char* mode) {
  using Open = void* (*)(const char*, const char*);
  void* file = reinterpret_cast<Open>(dlsym(RTLD_NEXT, function))(path, mode);
  const int reason = errno;
  if (mode[0] == 'r') kiln::detail::OpenWatch::report(path, file != nullptr);
  errno = reason;
  return file;
}

}  // namespace

// Other C++ names, since <cstdio> declares these two.
KILN_API void* hookedOpen(const char* path, const char* mode) __asm__("fopen");
KILN_API void* hookedOpen64(const char* path, const char* mode) __asm__("fopen64");

void* hookedOpen(const char* path, const char* mode) { return openAndReport("fopen", path, mode); }
void* hookedOpen64(const char* path, const char* mode) {
  return openAndReport("fopen64", path, mode);
}
