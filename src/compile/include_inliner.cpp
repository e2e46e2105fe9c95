#include "compile/include_inliner.hpp"

#include <algorithm>
#include <kiln/digest.hpp>
#include <set>

#include "compile/header_search.hpp"
#include "compile/source_text.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace kiln::detail {
namespace {

using backend::File;

constexpr std::size_t mostPasted = 4 * limits::mebibyte;

class Inliner {
 public:
  Inliner(const backend::Recipe& recipe, backend::Output& output)
      : recipe_(recipe), output_(output) {}

  using Header = FoundHeader;
  std::string expand(const Header& header);

 private:
  std::optional<Header> find(const HeaderReference& reference, const Header& from);
  std::string replacement(const HeaderReference& reference, const Header& from, std::size_t line);

  const backend::Recipe& recipe_;
  backend::Output& output_;
  std::vector<Digest> open_;  // The headers being pasted, outermost first.
  std::set<std::string> seen_;
  std::size_t pasted_ = 0;
};

std::optional<Inliner::Header> Inliner::find(const HeaderReference& reference, const Header& from) {
  auto header = findHeader(recipe_, reference.name, reference.quoted, from, output_.files);
  if (header && !header->path.empty()) {
    std::string saved =
        std::exchange(header->file.text, fmt::format("#error {}\n", leftToCompiler));
    quietly([&] { header->file.text = normaliseSource(header->path, std::move(saved)); });
  }
  return header;
}

std::string Inliner::replacement(const HeaderReference& reference, const Header& from,
                                 std::size_t line) {
  const auto header = find(reference, from);
  if (reference.kind == HeaderReference::Kind::hasInclude) return header ? "1" : "0";
  // Repeats can grow without end. Guards keep most of them from being reached.
  const bool isRepeat = header && !seen_.insert(header->path + '\n' + header->file.name).second;
  if (!header || (isRepeat && (pasted_ > mostPasted ||
                               std::ranges::count(open_, Digest::of(header->file.text)) > 1))) {
    return fmt::format("#error {}", leftToCompiler);
  }
  return fmt::format("#line 1 {}\n{}#line {} {}", quoteC(header->file.name), expand(*header),
                     line + 1, quoteC(from.file.name));
}

std::string Inliner::expand(const Header& header) {
  const std::string_view text = header.file.text;
  pasted_ += text.size() + 4096;
  if (pasted_ > 2 * limits::sourceBytes || open_.size() > 200) {
    fail(ErrorCode::limitExceeded, "the headers of {} nest too deeply or come to more than {}",
         header.file.name, formatSize(2 * limits::sourceBytes));
  }
  open_.push_back(Digest::of(text));

  std::string result;
  std::size_t done = 0;
  std::size_t line = 1;
  bool once = false;
  const auto copyUpTo = [&](std::size_t end) {
    for (; done < end; ++done) {
      result += text[done];
      line += text[done] == '\n' ? 1 : 0;
    }
  };
  for (const HeaderReference& reference : findHeaderReferences(text)) {
    if (reference.kind == HeaderReference::Kind::branch) {
      // A #line in a branch that is skipped does nothing, so the pasted lines would count.
      copyUpTo(reference.begin);
      if (done != 0 && text[done - 1] == '\n') result += fmt::format("#line {}\n", line);
      continue;
    }
    if (reference.namesHeader() && (reference.name.empty() || reference.next)) {
      output_.untracked = fmt::format("{} names a header by a macro", header.file.name);
      continue;
    }
    copyUpTo(reference.begin);
    line +=
        static_cast<std::size_t>(std::ranges::count(text.substr(done, reference.end - done), '\n'));
    once = once || reference.kind == HeaderReference::Kind::pragmaOnce;
    if (reference.namesHeader()) result += replacement(reference, header, line);
    done = reference.end;
  }
  copyUpTo(text.size());

  const std::string guard = "KILN_ONCE_" + open_.back().hex();
  open_.pop_back();
  if (!once) return result;
  return fmt::format("#ifndef {0}\n#define {0}\n#line 1 {1}\n{2}#endif\n", guard,
                     quoteC(header.file.name), result);
}

}  // namespace

std::string inlineIncludes(const backend::Recipe& recipe, backend::Output& output) {
  backend::Recipe pasted;
  pasted.defines = recipe.defines;
  for (const backend::Define& define : recipe.defines) {
    if (contains(define.value, "__has_include"))
      output.untracked = "the define " + define.name + " looks for a header";
  }
  Inliner inliner(recipe, output);
  for (const File& source : recipe.sources) {
    pasted.sources.push_back({source.name, inliner.expand({source, {}})});
  }
  return pasted.text();
}

bool mayReadFiles(const backend::Recipe& recipe) {
  std::vector<const File*> reached;
  for (const File& source : recipe.sources) reached.push_back(&source);
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const HeaderReference& reference : findHeaderReferences(reached[i]->text)) {
      if (!reference.namesHeader()) continue;
      const File* header = findInMemory(recipe, reference.name);
      if (header == nullptr || reference.next) return true;
      if (std::ranges::count(reached, header) == 0) reached.push_back(header);
    }
  }
  return std::ranges::any_of(recipe.options, [](const auto& o) { return contains(o, "include"); });
}

}  // namespace kiln::detail
