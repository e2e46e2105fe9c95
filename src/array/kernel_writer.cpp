#include "array/kernel_writer.hpp"

#include <set>

#include "prelude/c_family.hpp"
#include "prelude/glsl.hpp"

namespace kiln::array::detail {

std::string KernelWriter::text() const {
  const bool isGlsl = layout_.dialect == Dialect::glsl;
  std::string text =
      fmt::format("#include \"{}\"\n", (isGlsl ? prelude::glsl : prelude::c_family).name());
  for (const char* bits : {"32", "64"}) {
    if (isGlsl &&
        (steps_.definitions() + body_).find(std::string("MATH_f") + bits) != std::string::npos)
      text += fmt::format(
          "#undef KILN_BITS\n#define KILN_BITS {}\n#include <kiln/detail/glsl_math.h>\n", bits);
  }
  // First the caller's functions, whose names must not meet these macros.
  text += steps_.definitions();
  text += fmt::format(
      "#define idx i{0}\n#define V {1}\n#define N size{2}\n"
      "#define DIV(a, b) CAST(idx, CAST(u{0}, a) / CAST(u{0}, b))\n#define MOD(a, b) ((a) - DIV(a, "
      "b) * (b))\n"
      "#define UP_TO(start, count, end) ((end) - (start) < (count) ? (end) : (start) + (count))\n",
      layout_.longIndex ? 64 : 32, layout_.width, last_);
  std::set<std::string> wideTypes;
  for (const View& view : fusion_.views) {
    wideTypes.insert(fmt::format("WIDE(wide_{0}, {0}, V, {1})\n", infoOf(view.type).inMemory,
                                 layout_.width * sizeOf(view.type)));
  }
  return fmt::format("{}{}{}{}}}\n", text, fmt::join(wideTypes, ""), head(), body_);
}

std::string KernelWriter::glslHead() const {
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

std::string KernelWriter::head() const {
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
  std::string text =
      fmt::format("KILN_KERNEL void {}fused({}) {{\n", attributes_, fmt::join(declared, ", "));
  for (const std::string& array : shared_) text += fmt::format("  KILN_SHARED {};\n", array);
  return text;
}

void KernelWriter::coordinates(const std::string& from, std::size_t first, std::size_t end) {
  if (first == end) return;
  line("idx i{} = {};", first, from);
  for (std::size_t axis = end - 1; axis > first; --axis)
    line("idx i{0} = MOD(i{1}, size{0}); i{1} = DIV(i{1}, size{0});", axis, first);
}

void KernelWriter::coordinatesWithChunk(const std::string& from, std::size_t first) {
  first == last_ ? line("idx c = {};", from) : line("idx c = MOD({}, chunks);", from);
  coordinates(fmt::format("DIV({}, chunks)", from), first, last_);
}

void KernelWriter::rowStarts() {
  for (std::size_t view = 0; view < fusion_.views.size(); ++view) {
    std::string sum = layout_.dialect == Dialect::opencl ? fmt::format("start{}", view) : "0";
    for (std::size_t axis = 0; axis < last_; ++axis)
      sum += fmt::format(" + i{1} * stride{0}_{1}", view, axis);
    line("idx at{} = {};", view, sum);
  }
}

std::string KernelWriter::element(std::size_t view, std::string_view index) const {
  if (pace(view) == Pace::still) return fmt::format("AT(p{0}, at{0})", view);
  if (pace(view) == Pace::unit) return fmt::format("AT(p{0}, at{0} + {1})", view, index);
  return fmt::format("AT(p{0}, at{0} + {1} * stride{0}_{2})", view, index, last_);
}

void KernelWriter::branchOnWhole(std::string_view condition,
                                 const std::function<void(bool)>& move) {
  line("if ({}) {{", condition);
  move(true);
  line("}} else {{");
  move(false);
  line("}}");
}

void KernelWriter::moveChunk(std::size_t view, const std::string& chunk, bool isWhole) {
  const bool isLoad = view < call_.inputCount();
  // Past the end, the first element stands in.
  const std::string index = isWhole  ? "(first + j)"
                            : isLoad ? "(first + j * gap < N ? first + j * gap : first)"
                                     : "(first + j * gap)";
  if (isWhole && pace(view) == Pace::unit) {
    isLoad
        ? line("  {2} = LOAD_WIDE(wide_{0}, p{1}, at{1} + first);", memoryType(view), view, chunk)
        : line("  STORE_WIDE(wide_{0}, p{1}, at{1} + first, {2});", memoryType(view), view, chunk);
  } else if (isLoad) {
    line("  UNROLL for (int j = 0; j < V; ++j) {}.v[j] = {};", chunk, element(view, index));
  } else {
    line("  UNROLL for (int j = 0; j < V; ++j) if ({} < N) {} = {}.v[j];", index,
         element(view, index), chunk);
  }
}

void KernelWriter::steps(const std::function<std::string(std::size_t)>& load) {
  std::vector<std::string> loaded(call_.inputCount());
  for (std::size_t view = 0; view < loaded.size(); ++view) loaded[view] = load(view);
  body_ += steps_.statements(loaded);
}

void KernelWriter::placeInMap() {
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

void KernelWriter::forResults(std::string_view format, std::string_view into,
                              std::string_view from) {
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

std::string kernelText(const Call& call) {
  if (call.layout.form == Form::rowMap) return rowMapKernelText(call);
  return call.layout.dialect == Dialect::host ? hostKernelText(call) : deviceKernelText(call);
}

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
