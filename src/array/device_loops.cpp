// The loops around a Fusion's steps on CUDA, OpenCL and Vulkan.

#include "array/kernel_writer.hpp"

namespace kiln::array::detail {
namespace {

class DeviceLoops : public KernelWriter {
 public:
  explicit DeviceLoops(const Call& call) : KernelWriter(call) {
    layout_.form == Form::map ? map() : reduction();
  }

 private:
  // A thread's elements are neighbours where they can be loaded as one. Otherwise neighbouring
  // threads have neighbouring elements.
  void spreadChunk() {
    line("idx first = wide != 0 ? c * V : c, gap = wide != 0 ? CAST(idx, 1) : chunks;");
  }

  void map() {
    placeInMap();
    spreadChunk();
    line("bool isWhole = wide != 0 && first + V <= N;");
    for (std::size_t view = 0; view < fusion_.views.size(); ++view)
      line("wide_{} x{};", memoryType(view), view);
    const auto transfer = [&](std::size_t begin, std::size_t end) {
      branchOnWhole("isWhole", [&](bool isWhole) {
        for (std::size_t view = begin; view < end; ++view)
          moveChunk(view, fmt::format("x{}", view), isWhole);
      });
    };
    transfer(0, call_.inputCount());
    line("UNROLL for (int j = 0; j < V; ++j) {{");
    steps([](std::size_t view) { return fmt::format("x{}.v[j]", view); });
    for (std::size_t i = 0; i < fusion_.results.size(); ++i)
      line("  x{}.v[j] = {};", call_.inputCount() + i, steps_.stored(fusion_.results[i]));
    line("}}");
    transfer(call_.inputCount(), fusion_.views.size());
  }

  void accumulate(bool isWhole) {
    const bool byRows = layout_.form == Form::rows;
    line("while (q < {0}) {{\n  idx stop = UP_TO(q, {1} * lanes, {0});",
         isWhole ? "wholeEnd" : "end", 2 * shortRun);
    forResults("{1} part{0}[V];\n  UNROLL for (int j = 0; j < V; ++j) part{0}[j] = {3};");
    line("{}for (; q < stop; q += lanes) {{", isWhole ? "UNROLL_SOME " : "");
    byRows ? coordinatesWithChunk("q", layout_.outerRank) : coordinates("q", 0, layout_.outerRank);
    rowStarts();
    isWhole ? line("idx first = c * V;") : spreadChunk();
    const auto isWide = [&](std::size_t view) { return isWhole && pace(view) == Pace::unit; };
    for (std::size_t view = 0; view < fusion_.views.size(); ++view) {
      if (isWide(view))
        line("wide_{0} x{1} = LOAD_WIDE(wide_{0}, p{1}, at{1} + first);", memoryType(view), view);
    }
    line("UNROLL for (int j = 0; j < V; ++j) {}{{", isWhole ? "" : "if (first + j * gap < N) ");
    steps([&](std::size_t view) {
      return isWide(view) ? fmt::format("x{}.v[j]", view)
                          : element(view, isWhole ? "(first + j)" : "(first + j * gap)");
    });
    forResults("  part{0}[j] = {2};", "part{0}[j]", "v{1}");
    line("}}\n  }}");
    forResults("UNROLL for (int j = 0; j < V; ++j) sum{0}[j] = {2};", "sum{0}[j]", "part{0}[j]");
    line("}}");
  }

  // In two rounds, with no barrier inside a loop, which not every OpenCL compiler gets right.
  void combineLanes(int values) {
    for (std::size_t i = 0; i < fusion_.results.size(); ++i) {
      shared_.push_back(fmt::format("{} board{}[{}]", infoOf(fusion_.results[i].type).inKernel, i,
                                    mostBlockThreads * values));
    }
    for (const char* others : {"if (lane < 16) for (idx l = 16; lane + l < lanes; l += 16)",
                               "if (lane == 0) for (idx l = 1; l < lanes && l < 16; ++l)"}) {
      line("{}UNROLL for (int j = 0; j < {}; ++j) {{",
           std::string_view(others).starts_with("if (lane == 0)") ? "if (lane < 16) " : "", values);
      forResults("  board{0}[j * LOCAL_SIZE + LOCAL_ID] = sum{0}[j];");
      line("}}\n  BARRIER;\n  {} UNROLL for (int j = 0; j < {}; ++j) {{", others, values);
      forResults(
          "  {1} other{0} = board{0}[j * LOCAL_SIZE + LOCAL_ID + CAST(int, l * laneGap)]; "
          "sum{0}[j] = {2};",
          "sum{0}[j]", "other{0}");
      line("}}");
    }
  }

  // A thread that had only one short row would keep too few loads in flight. So it takes several,
  // and needs no other thread.
  void reduceShortRows() {
    const auto openRows = [&] {
      line("UNROLL for (int h = 0; h < {}; ++h) {{", layout_.shortRows);
      line("idx slot = firstSlot + h * LOCAL_SIZE;");
    };
    line("if (hasShortRows != 0) {{");
    line("idx firstSlot = BLOCK_ID(idx) * LOCAL_SIZE * {} + LOCAL_ID;", layout_.shortRows);
    for (std::size_t view = 0; view < fusion_.views.size(); ++view)
      line("wide_{} x{}[{}];", memoryType(view), view, layout_.shortRows);
    forResults(fmt::format("{{1}} total{{0}}[{}];", layout_.shortRows));
    openRows();
    forResults("total{0}[h] = {3};");
    line("}}\n  for (idx c = 0; c < chunks; ++c) {{");
    spreadChunk();
    branchOnWhole("c < whole", [&](bool isWhole) {
      openRows();
      coordinates("(slot < slots ? slot : slots - 1)", 0, layout_.outerRank);
      rowStarts();
      for (std::size_t view = 0; view < fusion_.views.size(); ++view)
        moveChunk(view, fmt::format("x{}[h]", view), isWhole);
      line("}}");
    });
    openRows();
    line("UNROLL for (int j = 0; j < V; ++j) if (first + j * gap < N) {{");
    steps([](std::size_t view) { return fmt::format("x{}[h].v[j]", view); });
    forResults("  total{0}[h] = {2};", "total{0}[h]", "v{1}");
    line("}}\n  }}\n  }}");
    openRows();
    forResults("if (slot < slots) AT(out{0}, slot) = total{0}[h];");
    line("}}\n  return;\n  }}");
  }

  void reduction() {
    const bool byRows = layout_.form == Form::rows;
    if (layout_.shortRows != 0) reduceShortRows();
    // Either way, blocks that run together read memory that lies together.
    line("idx block = BLOCK_ID(idx), lanes = CAST(idx, 1) << laneShift;");
    line("idx side = LOCAL_SIZE >> laneShift;");
    if (byRows) {
      line("idx group = block;\n  if (splits != 1) group = DIV(block, splits);");
      line("idx split = block - group * splits, lane = LOCAL_ID & (lanes - 1), laneGap = 1;");
      line("idx slot = group * side + (LOCAL_ID >> laneShift);");
    } else {
      line("idx split = DIV(block, groups), lane = DIV(LOCAL_ID, side), laneGap = side;");
      line(
          "idx slot = split < splits ? MOD(block, groups) * side + (LOCAL_ID & (side - 1)) : "
          "slots;");
    }
    byRows ? coordinates("slot", 0, layout_.outerRank)
           : coordinatesWithChunk("slot", layout_.outerRank);
    line(
        "idx q = split * share + lane, end = slot >= slots ? CAST(idx, 0) : items - split * share "
        "< share ? items : split * share + share;");
    line("idx wholeEnd = {}whole < end ? whole : end;",
         byRows ? "" : "c * V + V > N ? CAST(idx, 0) : ");
    forResults("{1} sum{0}[V];\n  UNROLL for (int j = 0; j < V; ++j) sum{0}[j] = {3};");
    accumulate(true);
    accumulate(false);

    if (byRows)
      forResults("UNROLL for (int j = 1; j < V; ++j) sum{0}[0] = {2};", "sum{0}[0]", "sum{0}[j]");
    combineLanes(byRows ? 1 : layout_.width);
    line("if (lane != 0 || slot >= slots) return;");
    if (byRows) return forResults("AT(out{0}, slot * splits + split) = sum{0}[0];");
    spreadChunk();
    line("UNROLL for (int j = 0; j < V; ++j) if (first + j * gap < N) {{");
    forResults(
        "  AT(out{0}, split * results + DIV(slot, chunks) * N + first + j * gap) = sum{0}[j];");
    line("}}");
  }
};

}  // namespace

std::string deviceKernelText(const Call& call) { return DeviceLoops(call).text(); }

}  // namespace kiln::array::detail
