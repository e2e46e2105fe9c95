#include <algorithm>

#include "array/kernel_text.hpp"
#include "array/launch.hpp"

namespace kiln::array::detail {
namespace {

using std::int64_t;
using Outputs = std::span<const std::shared_ptr<Storage>>;

// The items that one thread may combine. A long run of additions into one float would lose its last
// places, so a sum goes up a tree whose nodes have at most a few dozen children.
int64_t mostItemsOfAThread(const Fusion& fusion, const Layout& layout) {
  if (layout.dialect == Dialect::host)
    return layout.form == Form::rows ? shortRun : shortRun * shortRun;
  const int64_t most = int64_t{4} * shortRun * shortRun;
  if (layout.dialect != Dialect::glsl || fusion.device.isGpu) return most;
  if (!fusion.functions.empty()) return 1;  // Its loops may need all the turns that there are.
  const std::size_t turns = 2 + layout.width * (1 + fusion.cost().loops * mostTurnsOfAStep);
  return std::clamp<int64_t>(static_cast<int64_t>(lavapipeTurns / turns), 1, most);
}

/// A reduction's work. The last axis is cut into `chunks`. Each slot is one result, or for columns
/// one chunk of them, and has `items` to combine. Those are cut into `splits`, and each split is
/// shared by `lanes` threads.
struct Shares {
  /// Without `fillsDevice` it makes no more splits than it must.
  Shares(const Fusion& fusion, const Layout& layout, bool fillsDevice)
      : chunks(divideUp(layout.last(), chunkOf(layout))),
        threads(blockThreads(layout.dialect, fusion.device)) {
    const int64_t outer = layout.count(0, layout.outerRank);
    const int64_t inner = layout.count(layout.outerRank, layout.rank - 1U) * chunks;
    const bool byRows = layout.form == Form::rows;
    slots = byRows ? outer : inner;
    items = byRows ? inner : outer;
    results = byRows ? outer : layout.count(layout.outerRank, layout.rank);
    elementsOfAnItem = std::min(layout.last(), chunkOf(layout));

    // Neighbouring threads must read neighbouring memory, and each should have a few items.
    constexpr int64_t columnsSideBySide = 16;
    lanes = byRows ? lanesForRow(items)
                   : std::min(powerOfTwoFor(items / 4),
                              threads / std::min(powerOfTwoFor(slots), columnsSideBySide));
    lanes = std::clamp<int64_t>(lanes, 1, threads);
    hasShortRows = layout.shortRows != 0 && items <= 2;
    groups = divideUp(slots, hasShortRows ? threads * layout.shortRows : threads / lanes);

    const bool onHost = layout.dialect == Dialect::host;
    const int64_t blocksPerUnit = onHost ? 4 : byRows ? 32 : 16;
    if (fillsDevice)
      mostSplits = onHost ? items * elementsOfAnItem / hostGrain : items / (8 * lanes);
    fewestSplits = divideUp(items, mostItemsOfAThread(fusion, layout) * lanes);
    splitInto(divideUp(fusion.device.computeUnits * blocksPerUnit, groups));
  }

  /// Makes about `wanted` splits, as far as that suits the items.
  void splitInto(int64_t wanted) {
    share = divideUp(divideUp(items, std::max(std::min(wanted, mostSplits), fewestSplits)), lanes) *
            lanes;
    splits = divideUp(items, share);
  }

  /// The splits that one of the host's blocks takes.
  [[nodiscard]] int64_t batch() const { return divideUp(hostGrain, share * elementsOfAnItem); }

  int64_t chunks, threads, slots = 0, items = 0, results = 0, elementsOfAnItem = 1, lanes = 1,
                           groups = 1, share = 1, splits = 1, fewestSplits = 1, mostSplits = 1;
  bool hasShortRows = false;  ///< Each thread then takes Layout::shortRows slots.
};

Call reductionCall(Fusion& fusion, const Layout& layout, const Shares& shares, Outputs outputs) {
  Call call(fusion, layout);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    call.addOutput(i, fusion.results[i].type, *outputs[i]);
    call.addConstant("identity", i, identityOf(fusion.results[i].combine, fusion.results[i].type));
  }
  call.addIndex("chunks", shares.chunks);
  call.addIndex("slots", shares.slots);
  call.addIndex("items", shares.items);
  call.addIndex("share", shares.share);
  call.addIndex("splits", shares.splits);
  call.addIndex("results", shares.results);
  if (layout.dialect == Dialect::host) {
    call.addIndex("batch", shares.batch());
    return call;
  }
  const bool wide = call.isAligned();
  // The items before `whole` are read with no check of the last axis's end.
  const bool evenly = layout.last() % layout.width == 0;
  const bool byRows = layout.form == Form::rows;
  const int64_t whole = !wide                                 ? 0
                        : !byRows || evenly                   ? shares.items
                        : layout.rank == layout.outerRank + 1 ? layout.last() / layout.width
                                                              : 0;
  call.addIndex("wide", wide ? 1 : 0);
  call.addIndex("whole", whole);
  call.addIndex("laneShift", shiftFor(shares.lanes));
  if (layout.shortRows != 0) call.addIndex("hasShortRows", shares.hasShortRows ? 1 : 0);
  if (!byRows) call.addIndex("groups", shares.groups);
  return call;
}

// How many blocks of `kernel` a CUDA device runs at once. Since Ampere, each unit has room for
// 65,536 registers, in eights for each thread, and for at least 1,536 threads.
int64_t blocksAtOnce(const Kernel& kernel, const DeviceInfo& device, int64_t threads) {
  const int64_t registers = divideUp(std::max(kernel.attributes().registers, 1U), 8) * 8;
  return std::min<int64_t>(65536 / registers, 1536) / threads * device.computeUnits;
}

enum class Pass : std::uint8_t {
  first,
  later,     ///< It combines the splits of the one before.
  unneeded,  ///< Its kernel is only fetched, so that no later size has to compile it.
};

// On a GPU a thread takes several short rows, and the steps are spelled out for each. That is a
// branch with no barrier in a kernel that has some, which PoCL would get wrong.
Layout layOutFirstPass(Fusion& fusion, AxisSet axes) {
  constexpr std::size_t mostSteps = 24;
  Layout layout(fusion, axes, std::nullopt);
  if (fusion.device.isGpu && layout.form == Form::rows && layout.rank == layout.outerRank + 1 &&
      fusion.steps.size() <= mostSteps && fusion.functions.empty())
    layout.shortRows = 4;
  return layout;
}

void launchPasses(Fusion& fusion, const Layout& layout, const Stream& stream, Outputs outputs,
                  Pass pass) {
  Shares shares(fusion, layout, pass == Pass::first);
  // Columns are read fastest by blocks that all run at once, with no thin last wave.
  if (pass == Pass::first && layout.dialect == Dialect::cuda && layout.form == Form::columns &&
      shares.splits > 1 && shares.groups * shares.splits > fusion.device.computeUnits) {
    const Kernel kernel = reductionCall(fusion, layout, shares, outputs).kernel(stream);
    if (const int64_t splits = blocksAtOnce(kernel, fusion.device, shares.threads) / shares.groups;
        splits >= std::max<int64_t>(2, shares.fewestSplits))
      shares.splitInto(splits);
  }
  std::vector<std::shared_ptr<Storage>> partial(outputs.begin(), outputs.end());
  for (std::size_t i = 0; shares.splits > 1 && i < outputs.size(); ++i) {
    partial[i] =
        Storage::allocate(stream, static_cast<std::size_t>(shares.results * shares.splits) *
                                      sizeOf(fusion.results[i].type));
  }
  const int64_t blocks =
      divideUp(shares.groups * shares.splits, layout.dialect == Dialect::host ? shares.batch() : 1);
  reductionCall(fusion, layout, shares, partial)
      .launch(stream, pass == Pass::unneeded ? 0 : blocks);
  if (pass != Pass::first && shares.splits == 1) return;

  const bool byRows = layout.form == Form::rows;
  const Dims shape =
      byRows ? Dims(shares.results, shares.splits) : Dims(shares.splits, shares.results);
  Fusion next(fusion.device, shape);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    next.addResult(View{partial[i], fusion.results[i].type, 0, rowMajorStrides(shape)},
                   fusion.results[i].combine);
  }
  launchPasses(next, Layout(next, AxisSet().set(byRows ? 1 : 0), layout.form), stream, outputs,
               shares.splits > 1 ? Pass::later : Pass::unneeded);
}

}  // namespace

void launchReduction(Fusion& fusion, const Stream& stream, AxisSet axes, Outputs outputs) {
  launchPasses(fusion, layOutFirstPass(fusion, axes), stream, outputs, Pass::first);
}

}  // namespace kiln::array::detail
