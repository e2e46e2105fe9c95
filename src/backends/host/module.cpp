#include "backends/host/module.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>

#include "backends/common/c_names.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/process_life.hpp"
#include "support/temp_dir.hpp"

namespace kiln::detail::host {
namespace {

class Library final : public backend::Module {
 public:
  Library(void* handle, bool owned) : handle_(handle), owned_(owned) {}
  ~Library() override {
    if (owned_ && !isExiting()) dlclose(handle_);
  }

  [[nodiscard]] NativeHandle native() const override { return handle_; }
  [[nodiscard]] bool hasVariables() const override { return true; }

  std::unique_ptr<backend::Function> function(const std::string& symbol) override {
    void* entry = dlsym(handle_, symbol.c_str());
    if (entry == nullptr) fail(ErrorCode::notFound, "the library has no symbol {}", symbol);
    return adoptFunction(entry);
  }

  std::unique_ptr<backend::Function> adoptFunction(NativeHandle kernel) override {
    return std::make_unique<Function>(reinterpret_cast<kiln_host::Entry>(kernel));
  }

  DevPtr variable(const std::string& name) override {
    void* address = dlsym(handle_, mangleVariable(name).c_str());
    Dl_info info{};
    void* symbol = nullptr;
    void* owner = nullptr;
    void* self = nullptr;
    // dlsym also searches the libraries that this one needs, such as libc.
    if (address == nullptr || dladdr1(address, &info, &symbol, RTLD_DL_SYMENT) == 0 ||
        dladdr1(address, &info, &owner, RTLD_DL_LINKMAP) == 0 ||
        dlinfo(handle_, RTLD_DI_LINKMAP, &self) != 0 || owner != self || symbol == nullptr) {
      return {};
    }
    const auto& entry = *static_cast<const ElfW(Sym)*>(symbol);
    return ELF64_ST_TYPE(entry.st_info) == STT_OBJECT ? DevPtr{address, 0, entry.st_size}
                                                      : DevPtr{};
  }

 private:
  void* handle_;
  bool owned_;
};

class OneFunction final : public backend::Module {
 public:
  explicit OneFunction(kiln_host::Entry entry) : entry_(entry) {}
  std::unique_ptr<backend::Function> function(const std::string&) override {
    return std::make_unique<Function>(entry_);
  }

 private:
  kiln_host::Entry entry_;
};

/// A path to a file that has none. The loader keeps it as the library's name, and stack traces and
/// debuggers open that later. So it must not then lead to whichever file has got the descriptor's
/// number: an empty one would crash them. It goes through the next descriptor, which is the folder
/// of descriptors only while this one is a library.
class BriefPath {
 public:
  explicit BriefPath(Fd file) : file_(std::move(file)) {
    while (*this && folder_.get() != file_.get() + 1) {
      Fd& lower = file_.get() < folder_.get() ? file_ : folder_;
      lower = Fd(fcntl(lower.get(), F_DUPFD_CLOEXEC, std::max(file_.get(), folder_.get()) + 1));
    }
  }
  explicit operator bool() const noexcept { return file_ && folder_; }

  /// Spelled another way each time, since dlopen hands back the library that it knows by a path.
  /// The process's number, not "self", lets a debugger open it.
  [[nodiscard]] std::string spell() const {
    static std::atomic<std::uint64_t> loads = uniqueNumber() >> 32U;
    std::array<char, 32> self{};
    const bool numbered = readlink("/proc/self", self.data(), self.size() - 1) > 0;
    std::string path =
        fmt::format("/proc/{}/fd/{}/", numbered ? self.data() : "self", folder_.get());
    for (std::uint64_t bits = ++loads; bits != 0; bits >>= 1U)
      path += (bits & 1U) != 0 ? "./" : ".//";
    return path + std::to_string(file_.get());
  }

 private:
  Fd file_;
  Fd folder_ = Fd::open("/proc/self/fd", O_PATH | O_DIRECTORY);
};

void* openLibrary(const std::string& path, int flags = 0) {
  // A library built with -ffast-math makes the thread that loads it flush denormals.
  std::fenv_t floatingPoint{};
  std::fegetenv(&floatingPoint);
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | flags);
  std::fesetenv(&floatingPoint);
  return handle;
}

// Two loads of one file would share their variables.
void* openDumped(const std::string& path) {
  static Immortal<Mutex> mutex;
  const Lock lock(*mutex);
  void* loaded = openLibrary(path, RTLD_NOLOAD);
  if (loaded == nullptr) return openLibrary(path);
  dlclose(loaded);
  return nullptr;
}

// From memory, so that neither a noexec cache nor a file swapped after its check matters.
void* openFromMemory(const std::string& code) {
  Fd file(memfd_create("kiln", MFD_CLOEXEC));
  if (!file) return nullptr;
  writeAll(file, code, "a memory file");
  const BriefPath path(std::move(file));
  return path ? openLibrary(path.spell()) : nullptr;
}

}  // namespace

std::unique_ptr<backend::Module> loadModule(const backend::Binary& binary,
                                            const std::string& dumpedAt) {
  void* handle = dumpedAt.empty() ? nullptr : openDumped(dumpedAt);
  if (handle == nullptr) handle = openFromMemory(binary.code);
  if (handle == nullptr) {  // There may be no /proc, or a policy against running memory files.
    const TempDir folder;
    writeFileAtomically(folder.path() + "/kernel.so", binary.code);
    handle = openLibrary(folder.path() + "/kernel.so");
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
    if (handle == nullptr) fail(ErrorCode::damagedData, "{}", dlerror());
  }
  return std::make_unique<Library>(handle, true);
}

std::unique_ptr<backend::Module> wrapModule(NativeHandle library) {
  return std::make_unique<Library>(library, false);
}

std::unique_ptr<backend::Module> wrapEntry(kiln_host::Entry entry) {
  return std::make_unique<OneFunction>(entry);
}

}  // namespace kiln::detail::host
