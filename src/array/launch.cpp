#include "array/launch.hpp"

#include <algorithm>
#include <bit>

#include "array/call.hpp"

namespace kiln::array::detail {
namespace {

using std::int64_t;

// Less work than this is not worth waking another of the host's threads.
constexpr int64_t hostGrain = 8192;

int64_t divideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }
int64_t shiftFor(int64_t count) {
  return count <= 1 ? 0 : std::bit_width(static_cast<std::uint64_t>(count - 1));
}
int64_t powerOfTwoFor(int64_t count) { return int64_t{1} << shiftFor(count); }

// A thread's host kernels take turns. Where a core has one run, a kernel then starts on what the
// one before left in the cache.
bool nextGoesBackwards() {
  thread_local bool backwards = true;
  backwards = !backwards;
  return backwards;
}

Constant identityOf(const Result& result) {
  const TypeInfo& type = infoOf(result.type);
  if (result.combine == Op::add) return {{DType::int64, 0, 0}, result.type};
  if (result.combine == Op::multiply) return {{DType::int64, 1, 1}, result.type};
  const bool highest = result.combine == Op::minimum;
  if (type.kind == Kind::real)
    return {{DType::float64, 0, (highest ? 1 : -1) * std::numeric_limits<double>::infinity()},
            result.type};
  const std::uint64_t largest =
      ~std::uint64_t{0} >> (64U - 8U * type.size + (type.isSigned ? 1 : 0));
  return {{type.isSigned ? DType::int64 : DType::uint64, highest         ? largest
                                                         : type.isSigned ? ~largest
                                                                         : 0},
          result.type};
}

/// A reduction's work. Each slot is one result, or for columns one chunk of them, and has `items`
/// to combine. Those are cut into `splits` for as many blocks, and each split is shared by `lanes`
/// threads.
struct Shares {
  Shares(const Layout& layout, const DeviceInfo& device, bool maySplit)
      : chunks(divideUp(layout.last(), layout.width)), threads(blockThreads(layout, device)) {
    const int64_t outer = layout.count(0, layout.outerRank);
    const int64_t inner = layout.count(layout.outerRank, layout.rank - 1U) * chunks;
    const bool byRows = layout.form == Form::rows;
    slots = byRows ? outer : inner;
    items = byRows ? inner : outer;
    results = byRows ? outer : layout.count(layout.outerRank, layout.rank);

    // Neighbouring threads must read neighbouring memory, and each should have a few items.
    constexpr int64_t warp = 32;
    constexpr int64_t columnsSideBySide = 16;
    lanes = byRows ? std::max(powerOfTwoFor(items / 8), std::min(powerOfTwoFor(items), warp))
                   : std::min(powerOfTwoFor(items / 4),
                              threads / std::min(powerOfTwoFor(slots), columnsSideBySide));
    lanes = std::clamp<int64_t>(lanes, 1, threads);
    groups = divideUp(slots, threads / lanes);

    const bool onHost = layout.dialect == Dialect::host;
    const int64_t blocksPerUnit = onHost ? 4 : byRows ? 32 : 16;
    const int64_t wanted = divideUp(device.computeUnits * blocksPerUnit, groups);
    if (maySplit) {
      mostSplits = items / (onHost ? hostGrain / layout.width : 8 * lanes);
      // A long run of additions into one float would lose its last places.
      fewestSplits = divideUp(items, 4096 * lanes);
    }
    splitInto(wanted);
  }

  /// Makes about `wanted` splits, as far as that suits the items.
  void splitInto(int64_t wanted) {
    share = divideUp(divideUp(items, std::max(std::min(wanted, mostSplits), fewestSplits)), lanes) *
            lanes;
    splits = divideUp(items, share);
  }

  int64_t chunks, threads, slots = 0, items = 0, results = 0, lanes = 1, groups = 1, share = 1,
                           splits = 1, fewestSplits = 1, mostSplits = 1;
};

Call reductionCall(Fusion& fusion, const Layout& layout, const Shares& shares,
                   std::span<const std::shared_ptr<Storage>> outputs) {
  Call call(fusion, layout);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    call.addOutput(i, fusion.results[i].type, *outputs[i]);
    call.addConstant("identity", i, identityOf(fusion.results[i]));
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
  call.addIndex("chunks", shares.chunks);
  call.addIndex("slots", shares.slots);
  call.addIndex("items", shares.items);
  call.addIndex("lanes", shares.lanes);
  call.addIndex("share", shares.share);
  call.addIndex("splits", shares.splits);
  if (!byRows) call.addIndex("groups", shares.groups);
  call.addIndex("results", shares.results);
  return call;
}

// How many blocks of `kernel` a CUDA device runs at once. Since Ampere, each unit has room for
// 65,536 registers, in eights for each thread, and for at least 1,536 threads.
int64_t blocksAtOnce(const Kernel& kernel, const DeviceInfo& device, int64_t threads) {
  const int64_t registers = divideUp(std::max(kernel.attributes().registers, 1U), 8) * 8;
  return std::min<int64_t>(65536 / registers, 1536) / threads * device.computeUnits;
}

}  // namespace

void launchMap(Fusion& fusion, const Stream& stream) {
  Layout layout(fusion);
  const int64_t threads = blockThreads(layout, fusion.device);
  const bool onHost = layout.dialect == Dialect::host;

  // On the host each thread gets one long run of a single axis, the same from kernel to kernel.
  const int64_t run =
      layout.rank == 1
          ? std::max(hostGrain,
                     divideUp(layout.last(), 64 * int64_t{fusion.device.computeUnits}) * 64)
          : 2 * hostGrain;
  const int64_t chunks = divideUp(layout.last(), onHost ? run : layout.width);
  // A tile of threads makes both a transposed view and the others read whole cache lines.
  const int64_t height = layout.rank > 1 ? layout.sizes[layout.rank - 2] : 1;
  const int64_t down = layout.tiled ? std::min<int64_t>(shiftFor(height), 5) : 0;
  const int64_t across = layout.tiled ? std::min(shiftFor(chunks), 8 - down) : 0;
  const int64_t tilesAcross = divideUp(chunks, int64_t{1} << across);
  const int64_t tilesDown = divideUp(height, int64_t{1} << down);
  const int64_t total = (layout.count(0, std::max(layout.rank - 2, 0)) * tilesAcross * tilesDown)
                        << (across + down);
  layout.longIndex = layout.longIndex || total > shortIndexLimit;

  Call call(fusion, layout);
  call.addIndex("chunks", chunks);
  if (onHost) {
    call.addIndex("run", run);
    call.addIndex("backwards", nextGoesBackwards() ? 1 : 0);
  } else {
    call.addIndex("wide", call.isAligned() ? 1 : 0);
  }
  if (layout.rank > 1) {
    call.addIndex("across", across);
    call.addIndex("down", down);
    call.addIndex("tilesAcross", tilesAcross);
    call.addIndex("tilesDown", tilesDown);
  }
  call.launch(stream, divideUp(total, threads));
}

void launchReduction(Fusion& fusion, const Stream& stream, std::optional<std::size_t> axis,
                     std::span<const std::shared_ptr<Storage>> outputs) {
  const Layout layout(fusion, axis, std::nullopt);
  Shares shares(layout, fusion.device, true);
  // Columns are read fastest by blocks that all run at once, with no thin last wave.
  if (layout.dialect == Dialect::cuda && layout.form == Form::columns && shares.splits > 1 &&
      shares.groups * shares.splits > fusion.device.computeUnits) {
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
  reductionCall(fusion, layout, shares, partial).launch(stream, shares.groups * shares.splits);

  // A second kernel combines the splits. It is fetched even if there is only one, so that no later
  // size has to compile it.
  const bool byRows = layout.form == Form::rows;
  const Dims shape =
      byRows ? Dims(shares.results, shares.splits) : Dims(shares.splits, shares.results);
  Fusion second(fusion.device, shape);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    second.addResult(View{partial[i], fusion.results[i].type, 0, rowMajorStrides(shape)},
                     fusion.results[i].combine);
  }
  const Layout secondLayout(second, byRows ? 1 : 0, layout.form);
  const Shares secondShares(secondLayout, fusion.device, false);
  reductionCall(second, secondLayout, secondShares, outputs)
      .launch(stream, shares.splits > 1 ? secondShares.groups : 0);
}

}  // namespace kiln::array::detail
