#include "backends/host/preprocessed.hpp"

#include <algorithm>
#include <set>

#include "compile/source_text.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace kiln::detail::host {
namespace {

using Kind = backend::FileUse::Kind;

// Takes the rest of a C string literal whose opening quote is gone.
std::string takeLiteral(std::string_view& text) {
  std::string value;
  const auto isOctal = [&] { return !text.empty() && text[0] >= '0' && text[0] <= '7'; };
  while (!text.empty() && !consume(text, "\"")) {
    const bool escaped = consume(text, "\\");
    if (escaped && isOctal()) {
      int code = 0;
      for (int digit = 0; digit < 3 && isOctal(); ++digit, text.remove_prefix(1))
        code = code * 8 + (text[0] - '0');
      value += static_cast<char>(code);
    } else if (!text.empty()) {
      value += escaped && text[0] == 'n' ? '\n' : escaped && text[0] == 't' ? '\t' : text[0];
      text.remove_prefix(1);
    }
  }
  return value;
}

// Splits off a word, a literal or one other character.
std::string_view takeToken(std::string_view& code) {
  while (!code.empty() && isSpace(code[0])) code.remove_prefix(1);
  std::size_t length = code.empty() ? 0 : 1;
  if (length != 0 && isWordChar(code[0])) {
    while (length < code.size() &&
           (isWordChar(code[length]) || (isDigit(code[0]) && code[length] == '\'')))
      ++length;
  } else if (code.starts_with('"') || code.starts_with('\'')) {
    while (length < code.size() && code[length] != code[0]) length += code[length] == '\\' ? 2 : 1;
    length = std::min(length + 1, code.size());
  }
  const std::string_view token = code.substr(0, length);
  code.remove_prefix(length);
  return token;
}

using Tokens = std::vector<std::string_view>;

// The name of the function that `head`, the tokens before a `{`, defines, if it may be a kernel.
std::string_view kernelDefinedBy(const Tokens& head) {
  for (const std::string_view word : {"template", "static", "inline", "operator", "="}) {
    if (std::ranges::find(head.begin(), std::ranges::find(head, "void"), word) !=
        std::ranges::find(head, "void"))
      return {};
  }
  const auto type = std::ranges::find(head, "void");
  if (head.end() - type < 3 || !isWordChar(type[1][0]) || type[2] != "(") return {};
  return type[1] == "__attribute__" || type[1] == "operator" ? "" : type[1];
}

}  // namespace

Preprocessed parsePreprocessed(std::string_view text) {
  Preprocessed result;
  std::vector<std::string> open;  // By the markers' flags, since #line changes their names.
  bool inSystemHeader = false;
  for (std::string_view line : split(text, '\n')) {
    if (line.size() > 2 && line.starts_with("# ") && isDigit(line[2]) && contains(line, "\"")) {
      line.remove_prefix(line.find('"') + 1);
      std::string path = takeLiteral(line);
      inSystemHeader = contains(line, "3");
      if (open.empty() || line.starts_with(" 1")) {
        if (!path.starts_with('<')) result.filesRead.push_back(path);
        open.push_back(std::move(path));
      } else if (line.starts_with(" 2") && open.size() > 1) {
        open.pop_back();
      }
    } else if (line.starts_with('#')) {
      for (const HeaderReference& reference : findHeaderReferences(line)) {
        if (reference.kind != HeaderReference::Kind::include || open.empty()) continue;
        result.includes.push_back({open.back(), reference.name, reference.quoted, reference.next});
      }
    } else if (!inSystemHeader) {
      result.userCode.append(line).append("\n");
    }
  }
  return result;
}

std::vector<std::string> findKernelCandidates(std::string_view code) {
  std::vector<std::string> names;
  std::vector<std::string> scopes{""};  // The qualifier inside each open namespace.
  std::size_t bodyDepth = 0;
  Tokens head;
  for (std::string_view token = takeToken(code); !token.empty(); token = takeToken(code)) {
    if (bodyDepth != 0) {
      if (token == "{") ++bodyDepth;
      if (token == "}") --bodyDepth;
      continue;
    }
    if (token == "{") {
      const auto keyword = std::ranges::find(head, "namespace");
      if (keyword != head.end() || (head.size() == 2 && head[0] == "extern")) {
        std::string scope = scopes.back();
        if (keyword != head.end() && keyword + 1 != head.end()) {
          for (auto part = keyword + 1; part != head.end(); ++part) scope += *part;
          scope += "::";
        }
        scopes.push_back(std::move(scope));
      } else {
        if (const auto name = kernelDefinedBy(head); !name.empty())
          names.push_back(scopes.back() + std::string(name));
        bodyDepth = 1;
      }
    } else if (token == "}") {
      if (scopes.size() > 1) scopes.pop_back();
    } else if (token != ";") {
      head.push_back(token);
      continue;
    }
    head.clear();
  }
  const std::multiset<std::string> all(names.begin(), names.end());
  std::erase_if(names, [&](const std::string& name) {
    return all.count(name) > 1 || name.starts_with("kiln_host::");
  });
  return names;
}

void trackHeaders(const Preprocessed& build, const std::vector<std::string>& searchPath,
                  const std::string& scratch, backend::Output& output) {
  const auto note = [&](const std::string& path, Kind kind) {
    if (!path.starts_with(scratch + '/')) output.files.push_back({path, kind});
  };
  const auto search = [&](const Preprocessed::Include& include) {
    std::vector<std::string> paths;
    if (include.name.starts_with('/')) {
      paths.push_back(include.name);
    } else {
      if (include.quoted) paths.push_back(parentOf(include.from) + '/' + include.name);
      for (const std::string& dir : searchPath) paths.push_back(dir + '/' + include.name);
    }
    for (const std::string& path : paths) {
      const bool found = isRegularFile(path);
      note(path, found ? Kind::read : Kind::absent);
      if (found && !include.next) return;
    }
  };

  std::ranges::for_each(build.includes, search);
  for (const std::string& path : std::set(build.filesRead.begin(), build.filesRead.end())) {
    const auto text =
        path.starts_with('/') ? readFileIfThere(path, limits::sourceBytes) : std::nullopt;
    if (!text) {
      output.untracked = fmt::format("the compiler read {}, which cannot be found", path);
      continue;
    }
    note(path, Kind::read);
    if (contains(*text, ".incbin") || contains(*text, ".include \\\"") || contains(*text, "#embed"))
      output.untracked = path + " embeds a file";
    if (!contains(*text, "__has_include")) continue;
    // The output shows no trace of these.
    for (const HeaderReference& test : findHeaderReferences(*text)) {
      if (test.kind != HeaderReference::Kind::hasInclude) continue;
      if (test.name.empty())
        output.untracked = "__has_include is given a macro in " + std::string(fileNameOf(path));
      else
        search({path, test.name, test.quoted, test.next});
    }
  }
}

}  // namespace kiln::detail::host
