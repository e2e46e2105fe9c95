#include <algorithm>
#include <kiln/status.hpp>

#include "backends/vulkan/backend.hpp"
#include "backends/vulkan/portable_kernels.hpp"
#include "backends/vulkan/symbol.hpp"
#include "compile/header_search.hpp"
#include "compile/source_text.hpp"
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
// Goes up when portable kernels are translated differently.
constexpr int translation = 1;

// A file's name in GLSL has no escapes.
std::string withoutEscapes(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return c == '"' || c == '\\'; }, '\'');
  return name;
}

// GLSL wants the version before everything, the defines too.
std::string glslOf(Recipe recipe) {
  std::string version;
  for (backend::File& source : recipe.sources) {
    source.name = withoutEscapes(source.name);
    const std::string code = blankComments(source.text);
    const std::size_t start = code.find_first_not_of(" \t\n");
    if (start == std::string::npos || code[start] != '#' ||
        !trim(std::string_view(code).substr(start + 1)).starts_with("version"))
      continue;
    const std::size_t length = code.find_last_not_of(" \t\n", code.find('\n', start)) + 1 - start;
    if (version.empty()) version = code.substr(start, length);
    source.text.erase(start, length);
  }
  return fmt::format("{}{}{}", version.empty() ? "#version 460" : version, glslPrelude,
                     recipe.text());
}

/// Finds the headers of one run of the preprocessor.
class GlslHeaders {
 public:
  GlslHeaders(const Recipe& recipe, backend::Output& output) : recipe_(recipe), output_(output) {}

  std::optional<backend::File> operator()(const std::string& name, bool quoted, std::size_t depth) {
    constexpr std::size_t deepest = 200;
    if (depth > deepest) fail(ErrorCode::limitExceeded, "the headers nest too deeply");
    open_.resize(depth, {{recipe_.sources[0].name, {}}, {}});
    auto header = findHeader(recipe_, name, quoted, open_.back(), output_.files);
    if (!header) return std::nullopt;
    backend::File file{withoutEscapes(name), normaliseSource(name, std::move(header->file.text))};
    open_.push_back(std::move(*header));
    // GLSL has no #pragma once.
    if (std::ranges::count(findHeaderReferences(file.text), HeaderReference::Kind::pragmaOnce,
                           &HeaderReference::kind) != 0) {
      file.text = fmt::format("#ifndef KILN_ONCE_{0}\n#define KILN_ONCE_{0}\n#line 1\n{1}#endif\n",
                              Digest::of(file.text).hex(), file.text);
    }
    return file;
  }

 private:
  const Recipe& recipe_;
  backend::Output& output_;
  std::vector<FoundHeader> open_;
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

  [[nodiscard]] backend::Output compile(const Recipe& recipe) const override {
    const ShaderTools& tools = ShaderTools::open();
    backend::Output output;
    const auto run = [&](std::string text, bool onlyPreprocess,
                         const std::vector<std::string>& options) {
      const auto result = attempt([&] {
        return tools.compile(
            {std::move(text), options, GlslHeaders(recipe, output), onlyPreprocess});
      });
      if (!result) throw CompileError(result.status().message(), "");
      if (!result->succeeded) throw CompileError("the compiler found errors", result->log);
      if (!onlyPreprocess && options == recipe.options) output.log += result->log;
      return result->output;
    };

    const std::string text = glslOf(recipe);
    std::vector<backend::File> shaders = shadersOfPortableKernels(run(text, true, recipe.options));
    if (shaders.empty()) shaders = {{"main", text}};
    output.binary.format = "spv";
    for (const backend::File& shader : shaders) {
      const std::string spirv = run(shader.text, false, recipe.options);
      // The optimiser drops the parameters that are not used.
      const std::string plain =
          contains(join(recipe.options, " "), "-O") ? run(shader.text, false, {}) : spirv;
      const auto reflected = attempt([&] { return tools.reflect(plain, "main"); });
      if (!reflected) throw CompileError(reflected.status().message(), "");
      output.binary.kernels.push_back(
          {shader.name,
           Symbol{output.binary.code.size(), spirv.size(), reflected->interface}.text(),
           reflected->parameters});
      output.binary.code += spirv;
    }
    return output;
  }
};

}  // namespace

std::unique_ptr<backend::Compiler> makeCompiler() { return std::make_unique<GlslCompiler>(); }

}  // namespace kiln::detail::vulkan
