// The loops of a Form::rowMap, such as a softmax. A row's threads go over it once for each
// reduction and once to write, and keep its first chunks in registers between those passes.

#include <algorithm>

#include "array/kernel_writer.hpp"

namespace kiln::array::detail {
namespace {

/// For each step, whether it is computed.
using StepSet = std::vector<bool>;

/// One pass over the row.
struct RowPass {
  /// What it does with the step that two passes share, in the chunks that are held.
  enum class Kept : std::uint8_t { ignores, stores, loads };

  StepSet steps;
  StepSet stepsIfHeld = steps;  ///< Fewer, if it loads that step.
  Kept kept = Kept::ignores;
};

class RowLoops : public KernelWriter {
 public:
  explicit RowLoops(const Call& call) : KernelWriter(call) {
    std::vector<std::uint16_t> results;
    for (const Result& result : fusion_.results) results.push_back(result.step);
    std::vector<RowPass> passes;
    for (const Step& step : fusion_.steps) {
      const auto varies = [&](std::uint16_t input) -> bool { return variesInRow_[input]; };
      variesInRow_.push_back(step.op == Op::data || (step.op != Op::reduce &&
                                                     std::ranges::any_of(inputsOf(step), varies)));
      if (step.op == Op::reduce) passes.push_back({stepsFor(inputsOf(step))});
    }
    passes.push_back({stepsFor(results)});
    for (std::size_t view = 0; view < call_.inputCount(); ++view)
      loaded_.push_back(fmt::format("x{}.v[j]", view));

    // No thread returns early, since all must reach the barriers.
    line("idx lanes = CAST(idx, 1) << laneShift, lane = LOCAL_ID & (lanes - 1);");
    line("idx row = BLOCK_ID(idx) * (LOCAL_SIZE >> laneShift) + (LOCAL_ID >> laneShift);");
    line("idx end = row < rows ? chunks : CAST(idx, 0), heldEnd = wide != 0 ? end : CAST(idx, 0);");
    line("idx unheld = wide != 0 ? lane + {} * lanes : lane;", layout_.heldChunks);
    coordinates("(row < rows ? row : CAST(idx, 0))", 0, layout_.outerRank);
    rowStarts();
    line("idx reach = CAST(idx, wide != 0 ? V : 1), gap = wide != 0 ? CAST(idx, 1) : chunks;");
    holdViewsOf(passes);
    if (passes.size() > 1) chooseKeptStep(passes[passes.size() - 2], passes.back(), results);

    // Left alone, NVRTC takes a few registers more, and so leaves room for only three blocks.
    if (fusion_.device.backend == "cuda" && fitsFewRegisters())
      attributes_ = fmt::format("__launch_bounds__({}, 4) ", mostBlockThreads);

    auto pass = passes.begin();
    for (std::size_t step = 0; step < fusion_.steps.size(); ++step) {
      if (fusion_.steps[step].op == Op::reduce)
        reduce(step, *pass++);
      else if (!variesInRow_[step])
        line("{}", steps_.statement(step, loaded_));
    }
    write(*pass);
  }

 private:
  [[nodiscard]] bool fitsFewRegisters() const {
    return held_.size() < 2 && fusion_.steps.size() <= 32 &&
           std::ranges::all_of(fusion_.steps,
                               [](const Step& step) { return sizeOf(step.type) <= 4; });
  }

  [[nodiscard]] std::span<const std::uint16_t> inputsOf(const Step& step) const {
    return std::span(fusion_.inputs).subspan(step.firstInput, step.inputs);
  }

  // The step `given` is there already, and needs none of its inputs.
  [[nodiscard]] StepSet stepsFor(std::span<const std::uint16_t> wanted,
                                 std::optional<std::size_t> given = {}) const {
    StepSet pass(fusion_.steps.size());
    for (const std::uint16_t step : wanted) pass[step] = variesInRow_[step];
    for (std::size_t step = pass.size(); step-- != 0;) {
      if (!pass[step] || step == given) continue;
      for (const std::uint16_t input : inputsOf(fusion_.steps[step]))
        pass[input] = variesInRow_[input];
    }
    return pass;
  }

  // Only whole chunks are held. The indices and the bounds of others would take as many registers
  // again, and so halve the threads that a GPU runs at once.
  void openHeldChunks() {
    line("UNROLL for (int h = 0; h < {}; ++h) if (lane + h * lanes < heldEnd) {{",
         layout_.heldChunks);
    line("idx first = (lane + h * lanes) * V;");
  }

  // Loads the first chunks of the views that several passes read. More than two would spill.
  void holdViewsOf(const std::vector<RowPass>& passes) {
    for (std::size_t step = 0; step < fusion_.steps.size() && held_.size() < 2; ++step) {
      const std::size_t view = fusion_.steps[step].item;
      if (fusion_.steps[step].op != Op::data || pace(view) != Pace::unit ||
          std::ranges::count_if(passes, [&](const RowPass& pass) { return pass.steps[step]; }) < 2)
        continue;
      held_.push_back(view);
      line("wide_{} held{}[{}];", memoryType(view), view, layout_.heldChunks);
    }
    openHeldChunks();
    for (const std::size_t view : held_) moveChunk(view, fmt::format("held{}[h]", view), true);
    line("}}");
  }

  // If `user` has only one step's values to take over from `maker`, such as the exponentials
  // of a softmax, those take the place of a held view of their type and are not computed again.
  void chooseKeptStep(RowPass& maker, RowPass& user, std::span<const std::uint16_t> results) {
    const StepSet &reducing = maker.steps, &writing = user.steps;
    std::size_t step = writing.size() - 1;
    while (step != 0 && !(reducing[step] && writing[step])) --step;
    if (!reducing[step] || !writing[step] || fusion_.steps[step].op == Op::data) return;
    StepSet rest = stepsFor(results, step);
    std::optional<std::size_t> place;
    const auto& type = infoOf(fusion_.steps[step].type);
    for (std::size_t other = 0; other < step; ++other) {
      if (!reducing[other]) continue;
      if (rest[other]) return;
      const Step& read = fusion_.steps[other];
      if (read.op == Op::data && isHeldView(read.item) && memoryType(read.item) == type.inKernel)
        place = read.item;
    }
    if (!place) return;
    keptStep_ = step;
    keptPlace_ = fmt::format("held{}[h].v[j]", *place);
    maker.kept = RowPass::Kept::stores;
    user.kept = RowPass::Kept::loads;
    user.stepsIfHeld = std::move(rest);
  }

  [[nodiscard]] bool isHeldView(std::size_t view) const {
    return std::ranges::count(held_, view) != 0;
  }

  void compute(std::size_t step, const RowPass& pass, bool isHeld) {
    const auto kept = isHeld && step == keptStep_ ? pass.kept : RowPass::Kept::ignores;
    if (kept == RowPass::Kept::loads)
      return line("  {} v{} = {};", infoOf(fusion_.steps[step].type).inKernel, step, keptPlace_);
    line("  {}", steps_.statement(step, loaded_));
    if (kept == RowPass::Kept::stores) line("  {} = v{};", keptPlace_, step);
  }

  void moveChunks(const std::vector<std::size_t>& views, bool isHeld) {
    const auto move = [&](bool isWhole) {
      for (const std::size_t view : views) moveChunk(view, fmt::format("x{}", view), isWhole);
    };
    isHeld || views.empty() ? move(true) : branchOnWhole("wide != 0", move);
  }

  // Computes `pass` and then `use` for each of the thread's elements, and stores `written`.
  void goOverRow(const RowPass& pass, const std::string& use,
                 const std::vector<std::size_t>& written) {
    for (const bool isHeld : {true, false}) {
      isHeld ? openHeldChunks()
             : line("for (idx c = unheld; c < end; c += lanes) {{\n  idx first = c * reach;");
      const StepSet& needed = isHeld ? pass.stepsIfHeld : pass.steps;
      std::vector<std::size_t> read;
      for (std::size_t step = 0; step < needed.size(); ++step) {
        if (!needed[step] || fusion_.steps[step].op != Op::data) continue;
        const std::size_t view = fusion_.steps[step].item;
        line("wide_{} x{};", memoryType(view), view);
        if (isHeld && isHeldView(view))
          line("x{0} = held{0}[h];", view);
        else
          read.push_back(view);
      }
      moveChunks(read, isHeld);
      for (const std::size_t view : written) line("wide_{} x{};", memoryType(view), view);
      line("UNROLL for (int j = 0; j < V; ++j) {{");
      for (std::size_t step = 0; step < needed.size(); ++step) {
        if (needed[step]) compute(step, pass, isHeld);
      }
      line("  {}{{ {} }}\n  }}", isHeld || !written.empty() ? "" : "if (first + j * gap < N) ",
           use);
      moveChunks(written, isHeld);
      line("}}");
    }
  }

  // Gives every lane the row's result. As in any reduction, no barrier is inside a loop.
  void reduce(std::size_t number, const RowPass& pass) {
    const Step& step = fusion_.steps[number];
    const std::string_view type = infoOf(step.type).inKernel;
    const std::string total = fmt::format("v{}", number);
    const auto combined = [&](const std::string& into, const std::string& from) {
      return fmt::format("{} = {};", into,
                         steps_.apply(static_cast<Op>(step.item), step.type, into, from));
    };
    shared_.push_back(fmt::format("{} board{}[{}]", type, number, mostBlockThreads));

    line("{0} {1} = v{2};\n  {{\n  {0} part[V];", type, total, inputsOf(step)[1]);
    line("UNROLL for (int j = 0; j < V; ++j) part[j] = {};", total);
    goOverRow(pass, combined("part[j]", fmt::format("v{}", inputsOf(step)[0])), {});
    line("UNROLL for (int j = 0; j < V; ++j) {}", combined(total, "part[j]"));
    const std::string takeOther = fmt::format("{{ {} other = board{}[from + l]; {} }}", type,
                                              number, combined(total, "other"));
    line("int from = LOCAL_ID;\n  board{}[from] = {};\n  BARRIER;", number, total);
    line("if (lane < 16 && lanes > 16) {{\n  for (int l = 16; lane + l < lanes; l += 16) {}",
         takeOther);
    line("board{}[from] = {};\n  }}\n  BARRIER;", number, total);
    line("from -= CAST(int, lane);\n  {} = board{}[from];", total, number);
    line("for (int l = 1; l < lanes && l < 16; ++l) {}\n  }}", takeOther);
  }

  void write(const RowPass& pass) {
    std::vector<std::size_t> written;
    std::string use;
    for (const Result& result : fusion_.results) {
      written.push_back(call_.inputCount() + written.size());
      use += fmt::format("x{}.v[j] = {}; ", written.back(), steps_.stored(result));
    }
    goOverRow(pass, use, written);
  }

  std::size_t keptStep_ = 0;
  std::string keptPlace_;
  std::vector<bool> variesInRow_;  // For each step. The others are computed once.
  std::vector<std::size_t> held_;
  std::vector<std::string> loaded_;
};

}  // namespace

std::string rowMapKernelText(const Call& call) { return RowLoops(call).text(); }

}  // namespace kiln::array::detail
