#pragma once

#include "array/fusion.hpp"

namespace kiln::array::detail {

/// The language of a device's kernels, and how its threads work.
enum class Dialect : std::uint8_t { cuda, opencl, host, glsl };

/// Throws `notSupported` for a device that names no language.
Dialect dialectOf(const DeviceInfo& device);

enum class Form : std::uint8_t {
  map,      ///< One result for each element.
  rows,     ///< A reduction along the last axes.
  columns,  ///< A reduction along the first axes.
  rowMap,   ///< A map whose steps include reductions along the last axes.
};

/// How a view moves along the last axis.
enum class Pace : std::uint8_t { unit, still, strided };

/// The most that a 32-bit index counts, with room for the steps that loops take past their ends.
inline constexpr std::int64_t shortIndexLimit = (std::int64_t{1} << 31U) - (1 << 20);

/// What decides a kernel's text besides its steps. No size is part of it. Its bytes are hashed.
struct Structure {
  Dialect dialect = Dialect::host;
  Form form = Form::map;
  std::uint8_t rank = 0;
  std::uint8_t outerRank =
      0;                   ///< Of a reduction, the axes before the boundary of kept and reduced.
  std::uint8_t width = 1;  ///< The elements along the last axis that a thread takes at once.
  std::uint8_t heldChunks = 0;  ///< In a rowMap, the chunks of its row that a thread keeps.
  std::uint8_t shortRows = 0;   ///< In a reduction, the short rows that a thread takes, or 0.
  bool longIndex = false;
};

/// The axes over which a kernel runs: reordered so that the last is the one along which memory
/// runs, and merged where every view allows it. It rewrites the strides of the Fusion's views to
/// match.
struct Layout : Structure {
  /// For a map. The results' views are in the Fusion already.
  explicit Layout(Fusion& fusion);
  /// For a reduction along `axes`, of which there is at least one.
  Layout(Fusion& fusion, AxisSet axes, std::optional<Form> wanted);

  [[nodiscard]] std::int64_t last() const { return sizes[rank - 1]; }
  [[nodiscard]] Pace paceOf(const View& view) const;
  /// The product of the sizes from `first` up to `end`.
  [[nodiscard]] std::int64_t count(std::size_t first, std::size_t end) const;

  Dims sizes;
  bool tiled = false;  ///< Some view runs along the axis before the last.

 private:
  using AxisOrder = std::span<const std::size_t>;
  void arrange(Fusion& fusion, AxisOrder outer, AxisOrder inner);
  void chooseWidth(const Fusion& fusion);
  void bringTransposedAxisForward(Fusion& fusion);
};

/// The lowest and the highest element that `view` touches over `sizes`, from its storage's start.
std::pair<std::int64_t, std::int64_t> extentOf(const View& view, const Dims& sizes);

}  // namespace kiln::array::detail
