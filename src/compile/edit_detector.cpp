#include "compile/edit_detector.hpp"

#include "support/files.hpp"

namespace kiln::detail {

bool EditDetector::changed(const std::string& path) {
  const auto isNew = [&](timespec time) { return toTimePoint(time) >= start_; };
  for (std::string part = path; seen_.insert(part).second; part = parentOf(part)) {
    FileStatus link{};
    if (lstat(part.c_str(), &link) != 0) return true;
    if (S_ISLNK(link.st_mode) && isNew(link.st_ctim)) return true;
    // Any new file in a folder moves its ctime too. A rename leaves its mtime behind.
    const auto folder = part != path ? statusOf(part) : std::nullopt;
    if (folder && isNew(folder->st_ctim) && !isNew(folder->st_mtim)) return true;
  }
  const auto file = statusOf(path);
  return !file || isNew(file->st_ctim);
}

}  // namespace kiln::detail
