#include "compile/recipe.hpp"

#include <algorithm>

#include "builtin/portable.hpp"
#include "compile/source_text.hpp"
#include "compile/spelling.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/process_life.hpp"
#include "support/text.hpp"

namespace kiln {
namespace detail {
namespace {

using backend::Recipe;

bool hasControlChars(std::string_view text) {
  return std::ranges::any_of(text, [](char c) { return c == '\0' || c == '\n' || c == '\r'; });
}

bool staysInside(std::string_view path) {
  const auto parts = split(path, '/');
  return !parts.empty() && !path.starts_with('/') && !path.ends_with('/') && parts.back() != "." &&
         std::ranges::find(parts, "..") == parts.end() && !hasControlChars(path);
}

// A key holds no absolute path, and the compiler must see the name that the key holds.
std::string sourceName(std::string_view name) {
  if (!staysInside(name)) name = fileNameOf(name);
  return std::string(staysInside(name) ? name : "kernel");
}

void checkSourceBytes(std::size_t bytes, std::string_view name) {
  if (bytes > limits::sourceBytes) {
    fail(ErrorCode::limitExceeded, "with {}, the sources of one build are past the limit of {}",
         abbreviate(name), formatSize(limits::sourceBytes));
  }
}

void addDefine(Recipe& recipe, std::string_view name, std::string value) {
  std::ranges::replace_if(
      value, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  recipe.defines.push_back({std::string(trim(name)), std::move(value)});
}

void addIncludeDir(Recipe& recipe, std::string_view dir) {
  std::string path = absolutePath(dir);
  if (std::ranges::find(recipe.includeDirs, path) == recipe.includeDirs.end()) {
    recipe.includeDirs.push_back(std::move(path));
  }
}

// `pending` is a `-D` or `-I` whose value is the next option.
void addRaw(Recipe& recipe, std::string_view option, std::string& pending) {
  const std::string whole = std::exchange(pending, {}).append(trim(option));
  std::string_view text = whole;
  if (text == "-D" || text == "-I") {
    pending = text;
  } else if (consume(text, "-D") || consume(text, "--define-macro=")) {
    const std::size_t equals = text.find('=');
    addDefine(recipe, text.substr(0, equals),
              std::string(equals == std::string_view::npos ? "1" : text.substr(equals + 1)));
  } else if (consume(text, "-I") || consume(text, "--include-path=")) {
    addIncludeDir(recipe, trim(text));
  } else if (!text.empty()) {
    recipe.options.emplace_back(text);
  }
}

void checkDefine(const backend::Define& define) {
  const std::string_view name = std::string_view(define.name).substr(0, define.name.find('('));
  if (name.empty() || isDigit(name[0]) || !std::ranges::all_of(name, isWordChar) ||
      hasControlChars(define.name)) {
    fail(ErrorCode::invalidArgument, "{} is not a macro's name", quoteC(abbreviate(define.name)));
  }
  if (hasControlChars(define.value) || trim(define.value).ends_with('\\')) {
    fail(ErrorCode::invalidArgument, "the value of the macro {} has a NUL or ends in a backslash",
         abbreviate(define.name));
  }
}

}  // namespace

Recipe makeRecipe(const SourceList& sources, List<Option> options, backend::Language language) {
  Recipe recipe;
  std::size_t bytes = 0;
  const auto toFile = [&](const Source& source, std::string name) {
    checkSourceBytes(bytes + Fields::of(source).text.size(), name);
    std::string text = normaliseSource(name, source.text());
    bytes += text.size();
    return backend::File{std::move(name), std::move(text)};
  };
  for (std::size_t i = 0; i < sources.size(); ++i) {
    recipe.sources.push_back(toFile(sources[i], sourceName(sources[i].name())));
  }
  std::string pending;
  for (const Option& each : options) {
    const OptionFields& option = Fields::of(each);
    switch (option.kind) {
      case OptionFields::Kind::raw: addRaw(recipe, option.text.view(), pending); break;
      case OptionFields::Kind::define:
        addDefine(recipe, option.text.view(), spellDefine(option.value, language));
        break;
      case OptionFields::Kind::includeDir: addIncludeDir(recipe, option.text.view()); break;
      case OptionFields::Kind::header:
        if (auto file = toFile(option.header, std::string(option.header.name()));
            std::ranges::find(recipe.headers, file) == recipe.headers.end()) {
          recipe.headers.push_back(std::move(file));
        }
        break;
    }
  }
  if (!pending.empty()) fail(ErrorCode::invalidArgument, "the option {} has no value", pending);
  checkRecipe(recipe);
  return recipe;
}

void checkKernelName(std::string_view name) {
  if (name.size() > limits::nameBytes) {
    fail(ErrorCode::limitExceeded, "the kernel name {} is past the limit of {}",
         abbreviate(name, 60), formatSize(limits::nameBytes));
  }
  if (name.empty() || hasControlChars(name)) {
    fail(ErrorCode::invalidArgument, "{} is not a kernel's name", quoteC(abbreviate(name)));
  }
}

void setNames(Recipe& recipe, List<std::string> names) {
  for (const std::string& name : names) {
    checkKernelName(trim(name));
    if (contains(name, "<")) recipe.names.push_back(normaliseName(name));
  }
  std::ranges::sort(recipe.names);
  recipe.names.erase(std::unique(recipe.names.begin(), recipe.names.end()), recipe.names.end());
}

void checkRecipe(const Recipe& recipe) {
  if (recipe.sources.empty()) fail(ErrorCode::invalidArgument, "a build needs a source");
  std::size_t bytes = 0;
  for (const auto* files : {&recipe.sources, &recipe.headers}) {
    for (const backend::File& file : *files) {
      checkSourceBytes(bytes += file.text.size(), file.name);
      if (!staysInside(file.name)) {
        fail(ErrorCode::invalidArgument,
             "the name of an in-memory header must be a relative path without \"..\", not {}",
             quoteC(abbreviate(file.name)));
      }
    }
  }
  for (const backend::File& header : recipe.headers) {
    if (std::ranges::count(recipe.headers, header.name, &backend::File::name) > 1) {
      fail(ErrorCode::invalidArgument, "two different headers are named {}", header.name);
    }
  }
  std::ranges::for_each(recipe.names, checkKernelName);
  std::ranges::for_each(recipe.defines, checkDefine);
  for (const auto* texts : {&recipe.options, &recipe.includeDirs}) {
    for (const std::string& text : *texts) {
      if (text.find('\0') != std::string::npos) {
        fail(ErrorCode::invalidArgument, "the option {} has a NUL", quoteC(abbreviate(text)));
      }
    }
  }
}

const backend::File& portableHeader() {
  static Immortal<backend::File> header(backend::File{"kiln/portable.h", builtin::portable.text()});
  return *header;
}

}  // namespace detail

std::string backend::Recipe::text() const {
  std::string result = defines.empty() ? "" : "#line 1 \"<defines>\"\n";
  for (const Define& define : defines) {
    result += fmt::format("#define {} {}\n", define.name, define.value);
  }
  for (const File& source : sources) {
    // The blank line ends a last line that a backslash leaves open.
    result += fmt::format("#line 1 {}\n{}\n", detail::quoteC(source.name), source.text);
  }
  return result;
}

}  // namespace kiln
