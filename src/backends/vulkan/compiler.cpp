#include <algorithm>
#include <kiln/backend/source/defines.hpp>
#include <kiln/backend/source/include_binder.hpp>
#include <kiln/backend/source/lexer.hpp>
#include <kiln/status.hpp>

#include "backends/common/link_errors.hpp"
#include "backends/vulkan/backend.hpp"
#include "backends/vulkan/portable_kernels.hpp"
#include "backends/vulkan/symbol.hpp"
#include "os/process_life.hpp"
#include "support/fail.hpp"
#include "support/fingerprint.hpp"
#include "support/hasher.hpp"
#include "support/text.hpp"

namespace kiln::detail::vulkan {
namespace {

using backend::Recipe;

// What buffers, and the types of defines, need. An extension that is not used costs nothing.
constexpr std::string_view glslPrelude = R"(
#extension GL_GOOGLE_include_directive : enable
#extension GL_EXT_buffer_reference2 : enable
#extension GL_EXT_scalar_block_layout : enable
#extension GL_EXT_shader_explicit_arithmetic_types : enable
#define KILN_VULKAN 1
)";
// Goes up when defines, headers or portable kernels reach the compiler in another way.
constexpr int translation = 3;

// Takes the `#version` lines out of the sources, and returns the first. GLSL wants it before all
// else.
std::string takeVersion(std::vector<backend::File>& sources) {
  std::string version;
  for (backend::File& source : sources) {
    backend::Lexer lexer(source.text);
    const backend::Token hash = lexer.next();
    backend::Token last = lexer.nextInDirective();
    if (!hash.startsDirective || !last.is("version")) continue;
    while (const backend::Token token = lexer.nextInDirective()) last = token;
    const std::size_t length = lexer.endOf(last) - lexer.beginOf(hash);
    if (version.empty()) version = source.text.substr(lexer.beginOf(hash), length);
    source.text.erase(lexer.beginOf(hash), length);
  }
  return version.empty() ? "#version 460" : version;
}

// Takes the `-U` options out, which shaderc lacks, and returns directives for them.
std::string takeUndefines(std::vector<std::string>& options) {
  std::string directives;
  std::vector<std::string> others;
  for (std::size_t i = 0; i < options.size(); ++i) {
    std::string_view name = options[i];
    if (!consume(name, "-U")) {
      others.push_back(options[i]);
      continue;
    }
    if (name.empty() && i + 1 < options.size()) name = options[++i];
    name = trim(name);
    if (name.empty() || !std::ranges::all_of(name, isWordChar))
      fail(ErrorCode::invalidArgument, "the option -U{} names no macro", name);
    directives += fmt::format("#undef {}\n", name);
  }
  options = std::move(others);
  return directives;
}

// The lines that the reports of IncludeBinder::MacroProbe left in preprocessed `text`.
std::vector<std::pair<std::size_t, std::string>> readMacroReports(std::string_view text) {
  std::vector<std::pair<std::size_t, std::string>> reports;
  for (std::string_view line : split(text, '\n')) {
    line = trim(line);
    if (!consume(line, "kiln_include_")) continue;
    const std::string_view site = line.substr(0, line.find_first_not_of("0123456789"));
    std::string name(trim(line.substr(site.size())));
    if (name.starts_with('<')) std::erase(name, ' ');
    reports.emplace_back(parseUnsigned(site).value_or(0), std::move(name));
  }
  return reports;
}

struct LatestLibrary {
  Mutex mutex;
  struct {
    std::string header;
    std::string preprocessed;
  } library;
};

/// One build. Its defines are directives, which is also what shaderc makes of its own.
class Build {
 public:
  explicit Build(Recipe recipe)
      : recipe_(std::move(recipe)),
        start_(takeVersion(recipe_.sources) + std::string(glslPrelude) + "#line 1 \"<defines>\"\n" +
               takeUndefines(recipe_.options) + backend::asDirectives(recipe_.defines)),
        binder_(recipe_, recipe_.includeDirs,
                [](std::size_t number) { return std::to_string(number); }) {}

  backend::Output run() {
    bindMacros();
    files_ = binder_.files();
    opened_.clear();
    const std::string text = start_ + files_[0].text;
    std::vector<backend::File> shaders = shadersOfPortableKernels(
        require(compile(text, true, recipe_.options)).output, [this] { return mathLibrary(); });
    if (shaders.empty()) shaders = {{"main", text}};

    backend::Output output;
    output.binary.format = "spv";
    for (const backend::File& shader : shaders) {
      const ShaderTools::Result spirv = require(compile(shader.text, false, recipe_.options));
      output.log += spirv.log;
      // The optimiser drops the parameters that are not used.
      const std::string plain = contains(join(recipe_.options, " "), "-O")
                                    ? require(compile(shader.text, false, {})).output
                                    : spirv.output;
      const auto reflected = attempt([&] { return tools_.reflect(plain, "main"); });
      if (!reflected) throw CompileError(reflected.status().message(), "");
      output.binary.kernels.push_back(
          {shader.name,
           Symbol{output.binary.code.size(), spirv.output.size(), reflected->interface}.text(),
           reflected->parameters});
      output.binary.code += spirv.output;
    }
    output.files = binder_.uses(&opened_);
    return output;
  }

 private:
  ShaderTools::Result compile(std::string text, bool onlyPreprocess,
                              const std::vector<std::string>& options) {
    const auto findHeader = [&](const std::string& number,
                                std::size_t depth) -> const backend::File& {
      constexpr std::size_t deepest = 200;
      if (depth > deepest) fail(ErrorCode::limitExceeded, "the headers nest too deeply");
      return files_.at(*opened_.insert(parseUnsigned(number).value_or(files_.size())).first);
    };
    auto result = attempt([&] {
      return tools_.compile({std::move(text), options, findHeader, onlyPreprocess});
    });
    if (!result) throw CompileError(result.status().message(), "");
    return std::move(*result);
  }

  [[nodiscard]] ShaderTools::Result require(ShaderTools::Result result) const {
    if (const std::string symbol =
            quotedAfter(result.log, "No function definition (body) found:", "(");
        !symbol.empty())
      refuseMissingSymbol(symbol.substr(symbol.rfind(' ') + 1), recipe_, result.log);
    if (const std::size_t at = result.log.find("' : function already has a body");
        at != std::string::npos) {
      const std::size_t start = result.log.rfind('\'', at - 1) + 1;
      refuseDoubledSymbol(result.log.substr(start, at - start), recipe_, result.log);
    }
    if (!result.succeeded) throw CompileError("the compiler found errors", result.log);
    return result;
  }

  std::string mathLibrary() {
    const auto header =
        std::ranges::find(recipe_.headers, "kiln/detail/glsl_math.h", &backend::File::name);
    if (header == recipe_.headers.end()) return {};
    // The same in nearly all builds, and a third of a small one's time.
    static Immortal<LatestLibrary> latest;
    Lock lock(latest->mutex);
    if (latest->library.header == header->text) return latest->library.preprocessed;
    lock.unlock();
    const std::string both = fmt::format(
        "#version 460{0}#define KILN_BITS 32\n{1}#undef KILN_BITS\n#define KILN_BITS 64\n{1}",
        glslPrelude, header->text);
    std::string preprocessed = require(compile(both, true, {})).output;
    lock.lock();
    latest->library = {header->text, preprocessed};
    return preprocessed;
  }

  // GLSL has no include by macro, but its preprocessor can expand the macro.
  void bindMacros() {
    binder_.bindMacros({[](std::size_t site, const std::string& macro) {
                          return fmt::format("kiln_include_{} {}", site, macro);
                        },
                        [&](const std::vector<backend::File>& files) {
                          files_ = files;
                          // That extension allows strings.
                          return readMacroReports(
                              require(compile(start_ + "#extension GL_EXT_debug_printf : enable\n" +
                                                  files_[0].text,
                                              true, {}))
                                  .output);
                        }});
  }

  const ShaderTools& tools_ = ShaderTools::open();
  Recipe recipe_;
  std::string start_;  // All that comes before the sources.
  backend::IncludeBinder binder_;
  std::vector<backend::File> files_;
  std::set<std::size_t> opened_;
};

class GlslCompiler final : public backend::Compiler {
 public:
  [[nodiscard]] backend::Language language() const override { return backend::Language::glsl; }

  [[nodiscard]] std::string identity() const override {
    return fmt::format("shaderc {:016x}, glue {:016x}",
                       fingerprint(ShaderTools::path()).value_or(Digest{}).low,
                       Hasher().add(glslPrelude).add(translation).digest().low);
  }

  void prepare(Recipe& recipe, bool debug) const override {
    if (recipe.target != spirvTarget)
      fail(ErrorCode::invalidArgument, "{} is no Vulkan target: the only one is vulkan:{}",
           quoteC(abbreviate(recipe.target)), spirvTarget);
    if (debug) recipe.options.emplace_back("-g");
  }

  [[nodiscard]] bool canRedefineClockMacros() const override { return true; }

  [[nodiscard]] backend::Output compile(const Recipe& recipe) const override {
    return Build(recipe).run();
  }
};

}  // namespace

std::unique_ptr<backend::Compiler> makeCompiler(const Config& /*config*/) {
  return std::make_unique<GlslCompiler>();
}

}  // namespace kiln::detail::vulkan
