#include "compile/source_text.hpp"

#include <algorithm>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::detail {
namespace {

using namespace std::string_view_literals;
constexpr auto npos = std::string_view::npos;

void refuseWideEncodings(std::string_view name, std::string_view text) {
  const std::size_t nul = text.find('\0');
  std::string_view encoding;
  if (text.starts_with("\xFF\xFE\0\0"sv) || text.starts_with("\0\0\xFE\xFF"sv)) {
    encoding = "UTF-32";
  } else if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
             (nul < 2 && nul + 2 < text.size() && text[nul + 2] == '\0')) {
    encoding = "UTF-16";
  }
  if (!encoding.empty()) {
    fail(ErrorCode::invalidArgument, "{} is encoded as {}: save it as UTF-8", name, encoding);
  }
  if (nul != npos) {
    fail(ErrorCode::invalidArgument, "{} has a NUL byte at offset {}, so it is not UTF-8 text",
         name, nul);
  }
}

// The offset of the line's end, past lines that a backslash joins to it.
std::size_t endOfLine(std::string_view text, std::size_t at) {
  std::size_t end = text.find('\n', at);
  while (end != npos && end != 0 && text[end - 1] == '\\') end = text.find('\n', end + 1);
  return std::min(end, text.size());
}

// The offset after the string or character literal that starts at `at`.
std::size_t endOfLiteral(std::string_view text, std::size_t at) {
  const char quote = text[at];
  if (quote == '"' && at != 0 && text[at - 1] == 'R') {
    if (const std::size_t open = text.substr(at, 18).find('('); open != npos) {
      const std::string close = fmt::format("){}\"", text.substr(at + 1, open - 1));
      if (const std::size_t end = text.find(close, at); end != npos) return end + close.size();
    }
  }
  for (std::size_t i = at + 1; i < text.size() && text[i] != '\n'; ++i) {
    if (text[i] == '\\')
      ++i;
    else if (text[i] == quote)
      return i + 1;
  }
  return at + 1;  // A lone quote, as in a digit separator or an #error's text.
}

void skipBlanks(std::string_view& text) {
  while (consume(text, " ") || consume(text, "\t") || consume(text, "\\\n") ||
         consume(text, "\n") || consume(text, "\f") || consume(text, "\v")) {
  }
}

std::string_view takeWord(std::string_view& text) {
  skipBlanks(text);
  const auto length =
      static_cast<std::size_t>(std::ranges::find_if_not(text, isWordChar) - text.begin());
  const std::string_view word = text.substr(0, length);
  text.remove_prefix(length);
  return word;
}

void takeHeaderName(std::string_view& text, HeaderReference& reference) {
  skipBlanks(text);
  if (!text.starts_with('"') && !text.starts_with('<')) return;
  reference.quoted = text[0] == '"';
  const std::size_t close = text.find(reference.quoted ? '"' : '>', 1);
  if (close == npos || contains(text.substr(0, close), "\n")) return;
  reference.name = text.substr(1, close - 1);
  text.remove_prefix(close + 1);
}

// `line` is a view into `code`, and starts at a `#`.
void scanDirective(std::string_view code, std::string_view line, bool inComment,
                   std::vector<HeaderReference>& found) {
  const auto offsetOf = [&](std::string_view rest) {
    return static_cast<std::size_t>(rest.data() - code.data());
  };
  HeaderReference reference;
  reference.begin = offsetOf(line);
  std::string_view rest = line.substr(1);
  const std::string_view directive = takeWord(rest);
  if (directive == "include" || directive == "include_next" || directive == "import" ||
      directive == "embed") {
    reference.next = directive == "include_next";
    if (directive.starts_with("include")) takeHeaderName(rest, reference);
    reference.end = offsetOf(rest);
    return found.push_back(reference);
  }
  if (directive == "pragma" && takeWord(rest) == "once") {
    reference.kind = HeaderReference::Kind::pragmaOnce;
    reference.end = offsetOf(rest);
    return found.push_back(reference);
  }
  for (std::size_t at = rest.find("__has_include"); at != npos; at = rest.find("__has_include")) {
    rest.remove_prefix(at);
    HeaderReference test;
    test.kind = HeaderReference::Kind::hasInclude;
    test.begin = offsetOf(rest);
    test.next = takeWord(rest) == "__has_include_next";
    skipBlanks(rest);
    if (!consume(rest, "(")) continue;  // As in `#ifdef __has_include`.
    takeHeaderName(rest, test);
    skipBlanks(rest);
    if (!consume(rest, ")")) test.name.clear();
    test.end = offsetOf(rest);
    found.push_back(std::move(test));
  }
  // A comment may run on from the line's end, and nothing can be put inside that.
  const std::size_t after = offsetOf(line) + line.size() + 1;
  if ((directive.starts_with("el") || directive == "endif") && after <= code.size() && !inComment) {
    reference.kind = HeaderReference::Kind::branch;
    reference.begin = reference.end = after;
    found.push_back(reference);
  }
}

}  // namespace

std::string normaliseSource(std::string_view name, std::string text) {
  if (text.size() > 1 && text.back() == '\0' && text.find('\0') == text.size() - 1) text.pop_back();
  refuseWideEncodings(name, text);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (contains(text, "\r")) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] != '\r')
        text[kept++] = text[i];
      else if (text[i + 1] != '\n')
        text[kept++] = '\n';
    }
    text.resize(kept);
  }
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

std::string blankComments(std::string_view text) {
  std::string code(text);
  for (std::size_t at = text.find_first_of("/\"'"); at != npos;) {
    std::size_t end = at + 1;
    if (text[at] != '/') {
      end = endOfLiteral(text, at);
    } else if (const std::string_view start = text.substr(at, 2); start == "//" || start == "/*") {
      end = start == "//" ? endOfLine(text, at)
                          : std::min(text.find("*/", at + 2), text.size() - 2) + 2;
      for (std::size_t i = at; i < end; ++i) {
        if (code[i] != '\n') code[i] = ' ';
      }
    }
    at = text.find_first_of("/\"'", end);
  }
  return code;
}

std::vector<HeaderReference> findHeaderReferences(std::string_view text) {
  const std::string blanked = blankComments(text);
  const std::string_view code = blanked;
  std::vector<HeaderReference> found;
  for (std::size_t at = 0; at < code.size();) {
    const std::size_t end = endOfLine(code, at);
    std::string_view line = code.substr(at, end - at);
    skipBlanks(line);
    if (line.starts_with('#')) {
      const std::string_view written = text.substr(at, end - at);
      const std::size_t opened = written.rfind("/*");
      scanDirective(code, line, opened != npos && written.find("*/", opened) == npos, found);
    }
    at = end + 1;
  }
  return found;
}

}  // namespace kiln::detail
