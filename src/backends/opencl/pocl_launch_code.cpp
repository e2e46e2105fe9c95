#include "backends/opencl/pocl_launch_code.hpp"

#include <algorithm>

#include "support/environment.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/wire.hpp"

namespace kiln::detail::opencl {
namespace {

constexpr std::size_t mostShapes = 32;
// The code for any local size, which is in the binary.
constexpr std::string_view genericVariant = "0-0-0";

std::string poclCacheDir() {
  if (std::string set = environment("POCL_CACHE_DIR"); !set.empty()) return set;
  if (const std::string xdg = environment("XDG_CACHE_HOME"); !xdg.empty())
    return xdg + "/pocl/kcache";
  const std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.cache/pocl/kcache";
}

}  // namespace

std::optional<PoclProgram> PoclProgram::of(std::string_view binary) {
  // The header names the folder, as two capitals, a slash and 37 more.
  constexpr std::size_t nameOffset = 36;
  constexpr std::size_t nameLength = 40;
  if (!binary.starts_with("poclbin") || binary.size() < nameOffset + nameLength)
    return std::nullopt;
  const std::string_view name = binary.substr(nameOffset, nameLength);
  const auto capitals = std::ranges::count_if(name, [](char c) { return c >= 'A' && c <= 'Z'; });
  const std::string root = poclCacheDir();
  if (name[2] != '/' || capitals != nameLength - 1 || root.empty()) return std::nullopt;
  return PoclProgram{fmt::format("{}/{}", root, name), Digest::of(binary)};
}

PoclLaunchCode::PoclLaunchCode(const PoclProgram& program, const std::string& kernel,
                               std::shared_ptr<backend::DriverCache> cache)
    : folder_(fmt::format("{}/{}", program.folder, kernel)),
      kernel_(kernel),
      storedAs_(fmt::format("{} {}", program.hash.hex(), kernel)),
      cache_(std::move(cache)) {
  const auto stored = statusOf(folder_) ? cache_->find(storedAs_) : std::nullopt;
  if (!stored) return;
  quietly([&] {
    for (Reader in(*stored); !in.rest().empty();) {
      const std::string path = pathOf(*stored_.insert(in.string()).first);
      const std::string_view code = in.view();
      if (readFileIfThere(path, limits::entryBytes) == code) continue;
      makeDirs(parentOf(path), 0700);
      writeFileAtomically(path, code, 0700);
    }
  });
}

std::string PoclLaunchCode::pathOf(std::string_view variant) const {
  return fmt::format("{}/{}/{}.so", folder_, variant, kernel_);
}

bool PoclLaunchCode::remember(const Shape& shape) {
  last_ = shape;
  return seen_.size() < mostShapes && seen_.insert(shape).second;
}

void PoclLaunchCode::keepAfter(cl::Event launch) {
  using Owner = std::shared_ptr<PoclLaunchCode>;
  auto owner = std::make_unique<Owner>(shared_from_this());
  const auto ended = [](cl_event, cl_int status, void* data) {
    const std::unique_ptr<Owner> self(static_cast<Owner*>(data));
    const ExitDelay delay;
    if (status == CL_COMPLETE && !isExiting()) quietly([&] { (*self)->keep(); });
  };
  if (launch.setCallback(CL_COMPLETE, ended, owner.get()) == CL_SUCCESS)
    static_cast<void>(owner.release());  // NOLINT(bugprone-unused-return-value): `ended` frees it.
}

void PoclLaunchCode::keep() {
  const std::lock_guard lock(mutex_);
  const std::size_t before = stored_.size();
  for (const std::string& variant : listDir(folder_)) {
    if (variant != genericVariant && stored_.size() < mostShapes && isRegularFile(pathOf(variant)))
      stored_.insert(variant);
  }
  if (stored_.size() == before) return;
  Writer out;
  for (const std::string& variant : stored_)
    out.put(variant).put(readFile(pathOf(variant), limits::entryBytes));
  cache_->store(storedAs_, out.bytes());
}

}  // namespace kiln::detail::opencl
