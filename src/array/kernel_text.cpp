// The loops around a Fusion's steps. launch.cpp gives the parameters their meaning.

#include "array/kernel_text.hpp"

#include <fmt/format.h>

#include <set>

#include "array/step_text.hpp"
#include "prelude/c_family.hpp"
#include "prelude/glsl.hpp"

namespace kiln::array::detail {
namespace {

// The elements in a piece of a host thread's run: few enough for the first cache to hold several.
constexpr int hostPiece = 2048;

class KernelWriter {
 public:
  explicit KernelWriter(const Call& call)
      : call_(call),
        fusion_(call.fusion),
        layout_(call.layout),
        steps_(call.fusion, call.layout.dialect),
        last_(call.layout.rank - 1) {}

  std::string write() {
    layout_.form != Form::map ? reduction() : onHost() ? hostMap() : deviceMap();
    std::string text =
        fmt::format("#include \"{}\"\n#define idx i{}\n#define V {}\n#define N size{}\n",
                    (layout_.dialect == Dialect::glsl ? prelude::glsl : prelude::c_family).name(),
                    layout_.longIndex ? 64 : 32, layout_.width, last_);
    text += fmt::format(
        "#define DIV(a, b) CAST(idx, CAST(u{0}, a) / CAST(u{0}, b))\n#define MOD(a, b) ((a) - "
        "DIV(a, b) * (b))\n",
        layout_.longIndex ? 64 : 32);
    std::set<std::string> wideTypes;
    for (const View& view : fusion_.views) {
      wideTypes.insert(fmt::format("WIDE(wide_{0}, {0}, V, {1})\n", infoOf(view.type).inMemory,
                                   layout_.width * sizeOf(view.type)));
    }
    // After the caller's functions, whose names must not meet these macros.
    const std::size_t afterInclude = text.find('\n') + 1;
    return fmt::format("{}{}{}{}{}{}}}\n", text.substr(0, afterInclude), steps_.definitions(),
                       text.substr(afterInclude), fmt::join(wideTypes, ""), head(), body_);
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    body_ += "  " + fmt::format(format, std::forward<Args>(args)...) + '\n';
  }
  [[nodiscard]] bool onHost() const { return layout_.dialect == Dialect::host; }
  [[nodiscard]] Pace pace(std::size_t view) const { return layout_.paceOf(fusion_.views[view]); }
  [[nodiscard]] std::string_view memoryType(std::size_t view) const {
    return infoOf(fusion_.views[view].type).inMemory;
  }

  [[nodiscard]] std::string glslHead() const {
    const bool inTable = call_.needsTable();
    std::set<std::string> pointerTypes;
    std::string pushed = inTable ? "Table table; " : "";
    std::string table;
    std::string locals;
    for (const Parameter& parameter : call_.parameters) {
      const std::string_view type = infoOf(parameter.type).inMemory;
      if (parameter.role >= Parameter::Role::input) {
        pointerTypes.insert(
            fmt::format("POINTER(to_{0}, {0}, {1})\n", type, sizeOf(realOf(parameter.type))));
        pushed += fmt::format("to_{} {}; ", type, parameter.name());
      } else {
        (inTable ? table : pushed) += fmt::format("{} {}; ", type, parameter.name());
        if (inTable) locals += fmt::format("  {0} {1} = table.{1};\n", type, parameter.name());
      }
    }
    std::string text = fmt::format("{}", fmt::join(pointerTypes, ""));
    if (inTable)
      text += fmt::format(
          "layout(buffer_reference, scalar, buffer_reference_align = 8) readonly buffer Table {{ "
          "{}}};\n",
          table);
    for (const std::string& array : shared_) text += fmt::format("shared {};\n", array);
    return fmt::format(
        "{}layout(push_constant, scalar) uniform Arguments {{ {}}};\nvoid main() {{\n{}", text,
        pushed, locals);
  }

  [[nodiscard]] std::string head() const {
    if (layout_.dialect == Dialect::glsl) return glslHead();
    std::vector<std::string> declared;
    for (const Parameter& parameter : call_.parameters) {
      const std::string_view type = infoOf(parameter.type).inMemory;
      declared.push_back(parameter.role < Parameter::Role::input
                             ? fmt::format("{} {}", type, parameter.name())
                             : fmt::format("KILN_GLOBAL {}{}* {}",
                                           parameter.role == Parameter::Role::input ? "const " : "",
                                           type, parameter.name()));
    }
    std::string text = fmt::format("KILN_KERNEL void fused({}) {{\n", fmt::join(declared, ", "));
    for (const std::string& array : shared_) text += fmt::format("  KILN_SHARED {};\n", array);
    return text;
  }

  /// Splits the number `from` into the coordinates of the axes from `first` up to `end`.
  void coordinates(const std::string& from, std::size_t first, std::size_t end) {
    if (first == end) return;
    line("idx i{} = {};", first, from);
    for (std::size_t axis = end - 1; axis > first; --axis)
      line("idx i{0} = MOD(i{1}, size{0}); i{1} = DIV(i{1}, size{0});", axis, first);
  }
  /// The same up to the last axis, along which it gives the chunk `c`.
  void coordinatesWithChunk(const std::string& from, std::size_t first) {
    first == last_ ? line("idx c = {};", from) : line("idx c = MOD({}, chunks);", from);
    coordinates(fmt::format("DIV({}, chunks)", from), first, last_);
  }
  /// Where each view's run along the last axis starts.
  void rowStarts() {
    for (std::size_t view = 0; view < fusion_.views.size(); ++view) {
      std::string sum = layout_.dialect == Dialect::opencl ? fmt::format("start{}", view) : "0";
      for (std::size_t axis = 0; axis < last_; ++axis)
        sum += fmt::format(" + i{1} * stride{0}_{1}", view, axis);
      line("idx at{} = {};", view, sum);
    }
  }
  [[nodiscard]] std::string element(std::size_t view, std::string_view index) const {
    if (pace(view) == Pace::still) return fmt::format("AT(p{0}, at{0})", view);
    if (pace(view) == Pace::unit) return fmt::format("AT(p{0}, at{0} + {1})", view, index);
    return fmt::format("AT(p{0}, at{0} + {1} * stride{0}_{2})", view, index, last_);
  }
  template <class F>
  void steps(const F& load) {
    std::vector<std::string> loaded(call_.inputCount());
    for (std::size_t view = 0; view < loaded.size(); ++view) loaded[view] = load(view);
    body_ += steps_.statements(loaded);
  }

  /// Gives the thread its chunk `c` and its row.
  void placeInMap() {
    line("idx t = BLOCK_ID(idx) * LOCAL_SIZE + LOCAL_ID;");
    if (last_ == 0) {
      line("idx c = t;\n  if (c >= chunks) return;");
    } else {
      line("idx tile = t >> (across + down), band = DIV(tile, tilesAcross);");
      line("idx c = ((tile - band * tilesAcross) << across) + (t & ((1 << across) - 1));");
      line("idx i{} = ({} << down) + ((t >> across) & ((1 << down) - 1));", last_ - 1,
           last_ > 1 ? "MOD(band, tilesDown)" : "band");
      coordinates("DIV(band, tilesDown)", 0, last_ - 1);
      line("if (c >= chunks || i0 >= size0 || i{0} >= size{0}) return;", last_ - 1);
    }
    rowStarts();
  }

  // A thread's elements are neighbours where they can be loaded as one. Otherwise neighbouring
  // threads have neighbouring elements.
  void spreadChunk() {
    line("idx first = wide != 0 ? c * V : c, gap = wide != 0 ? CAST(idx, 1) : chunks;");
  }

  void hostMap() {
    placeInMap();
    line("long long start = CAST(i64, c) * run, stop = start + run < N ? start + run : N;");
    for (std::size_t view = 0; view < call_.inputCount(); ++view) {
      if (pace(view) == Pace::still)
        line("{} x{} = {};", memoryType(view), view, element(view, ""));
    }
    // The run is cut into pieces, whose order can be reversed. Within one, loads always go forward.
    line(
        "for (long long done = 0, last = (stop - start - 1) / {0} * {0}; done <= last; done += "
        "{0}) {{",
        hostPiece);
    line("long long first = start + (backwards != 0 ? last - done : done);");
    line("long long end = first + {0} < stop ? first + {0} : stop;", hostPiece);
    line("INDEPENDENT for (long long i = first; i < end; ++i) {{");
    steps([&](std::size_t view) {
      return pace(view) == Pace::still ? fmt::format("x{}", view) : element(view, "i");
    });
    for (std::size_t i = 0; i < fusion_.results.size(); ++i)
      line("  {} = {};", element(call_.inputCount() + i, "i"), steps_.stored(fusion_.results[i]));
    line("}}\n  }}");
  }

  void deviceMap() {
    placeInMap();
    spreadChunk();
    line("bool isWhole = wide != 0 && first + V <= N;");
    for (std::size_t view = 0; view < fusion_.views.size(); ++view)
      line("wide_{} x{};", memoryType(view), view);
    // Each in one branch, so that all loads are in flight together. Past the end, the first element
    // stands in.
    const auto transfer = [&](std::size_t begin, std::size_t end, bool isLoad) {
      for (const bool isWhole : {true, false}) {
        line("{}", isWhole ? "if (isWhole) {" : "} else {");
        for (std::size_t view = begin; view < end; ++view) {
          const std::string index = isWhole  ? "(first + j)"
                                    : isLoad ? "(first + j * gap < N ? first + j * gap : first)"
                                             : "(first + j * gap)";
          if (isWhole && pace(view) == Pace::unit) {
            isLoad
                ? line("  x{1} = LOAD_WIDE(wide_{0}, p{1}, at{1} + first);", memoryType(view), view)
                : line("  STORE_WIDE(wide_{0}, p{1}, at{1} + first, x{1});", memoryType(view),
                       view);
          } else if (isLoad) {
            line("  UNROLL for (int j = 0; j < V; ++j) x{}.v[j] = {};", view, element(view, index));
          } else {
            line("  UNROLL for (int j = 0; j < V; ++j) if ({} < N) {} = x{}.v[j];", index,
                 element(view, index), view);
          }
        }
      }
      line("}}");
    };
    transfer(0, call_.inputCount(), true);
    line("UNROLL for (int j = 0; j < V; ++j) {{");
    steps([](std::size_t view) { return fmt::format("x{}.v[j]", view); });
    for (std::size_t i = 0; i < fusion_.results.size(); ++i)
      line("  x{}.v[j] = {};", call_.inputCount() + i, steps_.stored(fusion_.results[i]));
    line("}}");
    transfer(call_.inputCount(), fusion_.views.size(), false);
  }

  /// One line for each result, from a format with its number, its type, and `into` combined with
  /// `from`.
  void forResults(std::string_view format, std::string_view into = "", std::string_view from = "") {
    for (std::size_t i = 0; i < fusion_.results.size(); ++i) {
      const Result& result = fusion_.results[i];
      const auto named = [&](std::string_view name) {
        return fmt::format(fmt::runtime(name), i, result.step);
      };
      line(fmt::runtime(format), i, infoOf(result.type).inKernel,
           steps_.apply(result.combine, result.type, named(into), named(from)),
           StepText::constant(fmt::format("identity{}", i), result.type));
    }
  }

  void accumulate(bool isWhole) {
    const bool byRows = layout_.form == Form::rows;
    line("{} q += lanes) {{", isWhole ? "UNROLL_SOME for (; q < wholeEnd;" : "for (; q < end;");
    byRows ? coordinatesWithChunk("q", layout_.outerRank) : coordinates("q", 0, layout_.outerRank);
    rowStarts();
    isWhole ? line("idx first = c * V, gap = 1;") : spreadChunk();
    const auto isWide = [&](std::size_t view) {
      return isWhole && !onHost() && pace(view) == Pace::unit;
    };
    for (std::size_t view = 0; view < fusion_.views.size(); ++view) {
      if (isWide(view))
        line("wide_{0} x{1} = LOAD_WIDE(wide_{0}, p{1}, at{1} + first);", memoryType(view), view);
    }
    line("UNROLL for (int j = 0; j < V; ++j) {}{{", isWhole ? "" : "if (first + j * gap < N) ");
    steps([&](std::size_t view) {
      return isWide(view) ? fmt::format("x{}.v[j]", view) : element(view, "(first + j * gap)");
    });
    forResults("  sum{0}[j] = {2};", "sum{0}[j]", "v{1}");
    line("}}\n  }}");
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

  void reduction() {
    const bool byRows = layout_.form == Form::rows;
    // Either way, blocks that run together read memory that lies together.
    line("idx block = BLOCK_ID(idx), side = DIV(LOCAL_SIZE, lanes);");
    if (byRows) {
      line("idx split = MOD(block, splits), lane = LOCAL_ID & (lanes - 1), laneGap = 1;");
      line("idx slot = DIV(block, splits) * side + DIV(LOCAL_ID, lanes);");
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
    if (!onHost()) combineLanes(byRows ? 1 : layout_.width);
    line("if (lane != 0 || slot >= slots) return;");
    if (byRows) return forResults("AT(out{0}, slot * splits + split) = sum{0}[0];");
    spreadChunk();
    line("UNROLL for (int j = 0; j < V; ++j) if (first + j * gap < N) {{");
    forResults(
        "  AT(out{0}, split * results + DIV(slot, chunks) * N + first + j * gap) = sum{0}[j];");
    line("}}");
  }

  const Call& call_;
  const Fusion& fusion_;
  const Layout& layout_;
  StepText steps_;
  std::size_t last_;
  std::string body_;
  std::vector<std::string> shared_;
};

}  // namespace

std::string kernelText(const Call& call) { return KernelWriter(call).write(); }

List<Option> kernelOptions(Dialect dialect) {
  // Never destroyed, so that a static's destructor may still evaluate an array.
  static const union Options {
    Options() : all{header(prelude::c_family), header(prelude::glsl)} {}
    ~Options() {}  // NOLINT(modernize-use-equals-default)
    std::array<Option, 2> all;
  } options;
  return std::span(options.all).subspan(dialect == Dialect::glsl ? 1 : 0, 1);
}

}  // namespace kiln::array::detail
