#pragma once

#include <array>
#include <kiln/backend/device.hpp>
#include <set>

#include "backends/opencl/platform.hpp"

namespace kiln::detail::opencl {

/// Where a PoCL binary is unpacked when it is loaded.
struct PoclProgram {
  std::string folder;  ///< In PoCL's own cache.
  Digest hash;         ///< Of the binary.

  /// Nothing for another driver's binary.
  static std::optional<PoclProgram> of(std::string_view binary);
};

/// PoCL compiles a kernel again at its first launch with each local size, and no query of a program
/// that was made from a binary returns that code. This keeps the files that PoCL wrote for it in
/// Kiln's cache, and puts them back for a later run. If they are not where they are expected,
/// nothing is kept and PoCL compiles as before.
class PoclLaunchCode : public std::enable_shared_from_this<PoclLaunchCode> {
 public:
  /// Puts back what is stored for `kernel`.
  PoclLaunchCode(const PoclProgram& program, const std::string& kernel,
                 std::shared_ptr<backend::DriverCache> cache);

  /// Whether PoCL may compile for this launch. Calls must not overlap.
  bool isNewShape(const OpenClRange& range) {
    Shape shape = shapeOf(range);
    return shape != last_ && remember(shape);
  }
  /// Stores any new code once `launch` has run.
  void keepAfter(cl::Event launch);

 private:
  using Shape = std::array<std::size_t, 4>;

  // What PoCL specialises for: the local size, whether there is an offset, and a small grid.
  static Shape shapeOf(const OpenClRange& range) {
    Shape shape{0, 0, 0, 0};
    for (cl_uint axis = 0; axis < std::min(range.dimensions, 3U); ++axis) {
      shape[axis] = range.local != nullptr ? range.local[axis] : range.global[axis];
      shape[3] |= (range.global[axis] >= 0xFFFF ? 1U : 0U) |
                  (range.offset != nullptr && range.offset[axis] != 0 ? 2U : 0U);
    }
    return shape;
  }
  bool remember(const Shape& shape);
  [[nodiscard]] std::string pathOf(std::string_view variant) const;
  void keep();

  std::string folder_;
  std::string kernel_;
  std::string storedAs_;
  std::shared_ptr<backend::DriverCache> cache_;
  Shape last_{};
  std::set<Shape> seen_;
  std::mutex mutex_;
  std::set<std::string> stored_;  // The names of PoCL's folders, one for each shape.
};

}  // namespace kiln::detail::opencl
