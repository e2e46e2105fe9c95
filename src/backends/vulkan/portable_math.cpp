#include "backends/vulkan/portable_math.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <kiln/backend/source/definitions.hpp>
#include <set>

#include "backends/common/math_names.hpp"
#include "support/text.hpp"

namespace kiln::detail::vulkan {
namespace {

using math_names::missingInGlsl;
using math_names::roughInGlsl;

// GLSL's own function still takes what C's does not: vectors, halves, integers, and atan's two
// arguments.
std::string otherOverloadsOf(const std::string& name) {
  std::string text;
  for (const std::string_view a : {"int", "uint"}) {
    if (name != "pow")
      text += fmt::format("float kiln_{0}({1} a) {{ return kiln_{0}(float(a)); }} ", name, a);
    for (const std::string_view b : {"int", "uint"}) {
      if (name == "pow")
        text += fmt::format(
            "float kiln_pow({} a, {} b) {{ return kiln_pow(float(a), float(b)); }} ", a, b);
    }
  }
  for (const std::string_view type :
       split("vec2 vec3 vec4 dvec2 dvec3 dvec4 float16_t f16vec2 f16vec3 f16vec4 float", ' ')) {
    if (type.starts_with('d') && !containsWord("sqrt round trunc", name)) continue;
    if (name != "pow" && type != "float")
      text += fmt::format("{0} kiln_{1}({0} a) {{ return {1}(a); }} ", type, name);
    if (name == "atan" || (name == "pow" && type != "float"))
      text += fmt::format("{0} kiln_{1}({0} a, {0} b) {{ return {1}(a, b); }} ", type, name);
  }
  return text;
}

// The definitions in `library` that `user` needs. Parsing all would double a small kernel's
// compile.
std::string definitionsFor(const Tokens& user, Tokens library) {
  std::vector<Position> starts{library.begin()};
  for (auto at = library.begin(); at != library.end(); ++at) {
    if (at->text == "{") at = closing(at, library.end());
    if (at == library.end()) break;
    if (at->text == "}" || at->text == ";") starts.push_back(at + 1);
  }
  const auto isOurs = [](const EditableToken& token) { return token.text.starts_with("kiln_"); };
  std::set<std::string> needed;
  const auto need = [&](const EditableToken& token) {
    if (isOurs(token)) needed.insert(token.text);
  };
  std::ranges::for_each(user, need);
  // From the end, since each uses only earlier ones.
  std::string text;
  for (std::size_t i = starts.size() - 1; i != 0; --i) {
    const auto name = std::find_if(starts[i - 1], starts[i], isOurs);
    if (name != starts[i] && !needed.contains(name->text)) continue;
    std::for_each(starts[i - 1], starts[i], need);
    text.insert(0, take(starts[i - 1], starts[i]));
  }
  return text;
}

}  // namespace

void supplyMath(Tokens& tokens, std::string_view text,
                const std::function<std::string()>& library) {
  // The layout that <kiln/portable.h> gives comes before all code that may use its names.
  const auto start =
      std::ranges::find(std::ranges::find(tokens, "local_size_z_id", &EditableToken::text),
                        tokens.end(), ";", &EditableToken::text);
  std::set<std::string_view> defined;
  for (const backend::Definition& definition : backend::findDefinitions(text))
    defined.insert(definition.functionName());

  std::set<std::string> called;
  int braces = 0;
  bool isConstant = false;  // Only GLSL's own functions may be called in a global constant.
  for (auto at = start; tokens.end() - at > 1; ++at) {
    braces += at->text == "{" ? 1 : at->text == "}" ? -1 : 0;
    if (braces == 0 && (at->text == "=" || at->text == ";")) isConstant = at->text == "=";
    if (at[1].text != "(" || at->text.empty() || !isWordChar(at->text[0]) ||
        defined.contains(at->text) ||
        !((!isConstant && braces != 0 && containsWord(roughInGlsl, at->text)) ||
          containsWord(missingInGlsl, at->text)))
      continue;
    called.insert(at->text);
    at->text.insert(0, "kiln_");
  }
  if (called.empty()) return;
  start->text += definitionsFor(tokens, tokenise(library()));
  for (const std::string& name : called) {
    if (containsWord(roughInGlsl, name)) start->text += otherOverloadsOf(name);
  }
}

}  // namespace kiln::detail::vulkan
