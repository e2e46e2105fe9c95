#include <algorithm>

#include "array/call.hpp"
#include "array/launch.hpp"

namespace kiln::array::detail {
namespace {

// One block takes a whole row. Past this, a few rows would leave most of the device idle.
constexpr std::int64_t longestRow = 65'536;
// The steps are spelled out for each element that a thread holds, and for each reduction.
constexpr std::size_t mostStepsOfARowMap = 96;

std::int64_t lanesOf(const Fusion& fusion, const Layout& layout) {
  return std::min(lanesForRow(divideUp(layout.last(), layout.width)),
                  blockThreads(layout.dialect, fusion.device));
}

bool mayRunOutOfTurns(const Fusion& fusion, const Layout& layout) {
  if (layout.dialect != Dialect::glsl || fusion.device.isGpu) return false;
  const auto elements =
      static_cast<std::size_t>(divideUp(layout.last(), lanesOf(fusion, layout)) + layout.width);
  return (fusion.reductions + 1) * elements * (4 + fusion.cost().loops * mostTurnsOfAStep) >
         lavapipeTurns;
}

}  // namespace

std::optional<Layout> layOutRowMap(Fusion& fusion) {
  // Threads past the last row compute on made-up values, on which a caller's function might never
  // end.
  if (fusion.steps.size() > mostStepsOfARowMap || !fusion.functions.empty() ||
      fusion.shape.size() == Dims::maxRank)
    return std::nullopt;
  Layout layout(fusion, fusion.rowAxes, Form::rowMap);
  // A processor has few registers, and its cache keeps the row.
  layout.heldChunks = fusion.device.isGpu ? 8 : 1;
  const auto crossesRows = [&](const View& view) { return layout.paceOf(view) == Pace::strided; };
  if (layout.rank != layout.outerRank + 1 || layout.last() > longestRow ||
      std::ranges::any_of(fusion.views, crossesRows) || mayRunOutOfTurns(fusion, layout))
    return std::nullopt;
  return layout;
}

void launchRowMap(Fusion& fusion, const Layout& layout, const Stream& stream) {
  const std::int64_t lanes = lanesOf(fusion, layout);
  const std::int64_t rows = layout.count(0, layout.outerRank);
  Call call(fusion, layout);
  call.addIndex("chunks", divideUp(layout.last(), layout.width));
  call.addIndex("rows", rows);
  call.addIndex("laneShift", shiftFor(lanes));
  call.addIndex("wide", call.isAligned() && layout.last() % layout.width == 0 ? 1 : 0);
  call.launch(stream, divideUp(rows, blockThreads(layout.dialect, fusion.device) / lanes));
}

}  // namespace kiln::array::detail
