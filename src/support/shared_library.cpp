#include "support/shared_library.hpp"

#include <dlfcn.h>

#include "support/fail.hpp"

namespace kiln::detail {

SharedLibrary::SharedLibrary(const std::string& name, const std::string& what)
    : handle_(dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE)), what_(what) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (handle_ == nullptr) fail(ErrorCode::unavailable, "cannot load {}: {}", what, dlerror());
}

void* SharedLibrary::symbol(const char* name, bool required) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr && required) {
    fail(ErrorCode::unavailable, "{} is too old: it lacks {}", what_, name);
  }
  return address;
}

// Any look-up takes the lock.
void awaitLoader() noexcept { static_cast<void>(dlsym(RTLD_DEFAULT, "dlsym")); }

}  // namespace kiln::detail
