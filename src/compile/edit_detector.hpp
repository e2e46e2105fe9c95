#pragma once

#include <chrono>
#include <set>
#include <string>

namespace kiln::detail {

/// Tells whether a file that a compile read may since have become another. Files are hashed after
/// the compile, so a hash is what the compiler saw only if nothing changed in between.
class EditDetector {
 public:
  explicit EditDetector(std::chrono::system_clock::time_point start) : start_(start) {}

  /// Whether the file is gone or changed since the start, or a link or folder on its path was
  /// swapped. Each folder is looked at once, so stop at the first true.
  bool changed(const std::string& path);

 private:
  std::chrono::system_clock::time_point start_;
  std::set<std::string> seen_;
};

}  // namespace kiln::detail
