#include "backends/cuda/precompiled_headers.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "compile/edit_detector.hpp"
#include "compile/include_inliner.hpp"
#include "compile/source_text.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::detail::cuda {
namespace {

using backend::FileUse;

constexpr std::size_t mostKept = 4;
// Making one costs a fifth more than a plain compile, so a family that never reuses them stops.
constexpr unsigned mostUnreused = 2;

/// A recipe's text, cut where the precompiled part ends. That part may have no #line directive.
struct Split {
  std::string defines;
  std::string includes;
  std::string rest;
  bool restReadsFiles = false;
};

std::optional<Split> splitAtHeaders(const backend::Recipe& recipe) {
  backend::Recipe rest;
  rest.sources = recipe.sources;
  std::string& text = rest.sources[0].text;
  const std::string code = blankComments(text);

  Split parts;
  std::size_t end = 0;
  bool readsFiles = false;
  for (const HeaderReference& include : findHeaderReferences(text)) {
    if (include.kind != HeaderReference::Kind::include || include.name.empty() || include.next ||
        !trim(std::string_view(code).substr(end, include.begin - end)).empty()) {
      break;
    }
    end = include.end;
    parts.includes += code.substr(include.begin, end - include.begin) + '\n';
    readsFiles =
        readsFiles || std::ranges::count(recipe.headers, include.name, &backend::File::name) == 0;
  }
  if (!readsFiles) return std::nullopt;

  std::replace_if(
      text.begin(), text.begin() + static_cast<std::ptrdiff_t>(end),
      [](char c) { return c != '\n'; }, ' ');
  for (const auto& define : recipe.defines)
    parts.defines += fmt::format("#define {} {}\n", define.name, define.value);
  rest.headers = recipe.headers;
  parts.restReadsFiles = mayReadFiles(rest);
  parts.rest = "#pragma nv_hdrstop\n" + rest.text();
  return parts;
}

// Nothing if a file has come or gone, or has changed since `start`.
std::optional<Digest> stateOf(const std::vector<FileUse>& files,
                              std::chrono::system_clock::time_point start) {
  EditDetector edits(start);
  Hasher hasher;
  for (const FileUse& file : files) {
    const auto status = statusOf(file.path);
    if ((status && S_ISREG(status->st_mode)) != (file.kind == FileUse::Kind::read))
      return std::nullopt;
    if (file.kind != FileUse::Kind::read) continue;
    if (edits.changed(file.path)) return std::nullopt;
    hasher.add(static_cast<std::uint64_t>(toTimePoint(status->st_ctim).time_since_epoch().count()))
        .add(status->st_ino)
        .add(static_cast<std::uint64_t>(status->st_size));
  }
  return hasher.digest();
}

}  // namespace

void PrecompiledHeaders::discard(std::list<Header>::iterator header) {
  unlink(header->path.c_str());
  headers_.erase(header);
}

std::optional<Tracked> PrecompiledHeaders::compile(const Nvrtc& nvrtc,
                                                   const backend::Recipe& recipe,
                                                   std::vector<std::string> options) {
  const auto parts = nvrtc.hasPch() ? splitAtHeaders(recipe) : std::nullopt;
  if (!parts || std::ranges::any_of(options, [](const auto& o) { return contains(o, "-pch"); }))
    return std::nullopt;
  if (!folder_ && !quietly([&] { folder_.emplace(); })) return std::nullopt;

  // 20283 says that a #line ends the precompiled part, which it is meant to.
  options.insert(options.end(), {"--pch-messages=false", "--diag-suppress=20283"});
  Hasher hasher;
  hasher.add(parts->includes).add(options.size());
  for (const std::string& option : options) hasher.add(option);
  for (const backend::File& header : recipe.headers) hasher.add(header.name).add(header.text);
  const Digest family = hasher.digest();  // All but the defines.
  const Digest key = hasher.add(parts->defines).digest();
  const std::string text = parts->defines + parts->includes + parts->rest;
  const auto start = std::chrono::system_clock::now();

  if (const auto kept = std::ranges::find(headers_, key, &Header::key); kept != headers_.end()) {
    if (stateOf(kept->files, start) == kept->filesState) {
      headers_.splice(headers_.begin(), headers_, kept);
      unreused_[family] = 0;
      options.push_back("--use-pch=" + kept->path);
      Tracked tracked = compileTracked(nvrtc, text, recipe, options, folder_->path());
      if (!tracked.result.succeeded) return std::nullopt;
      tracked.files.insert(tracked.files.end(), kept->files.begin(), kept->files.end());
      return tracked;
    }
    discard(kept);
  }
  // The files that this compile reads become the header's, so they must be the header's alone.
  if (parts->restReadsFiles || unreused_[family] >= mostUnreused) return std::nullopt;

  const std::string path = fmt::format("{}/{}.pch", folder_->path(), key.hex());
  options.push_back("--create-pch=" + path);
  Tracked tracked = compileTracked(nvrtc, text, recipe, options, folder_->path());
  const auto state = stateOf(tracked.files, start);
  headers_.push_front({key, path, tracked.files, state.value_or(Digest{})});
  if (!tracked.result.madePch || !state) discard(headers_.begin());
  if (tracked.result.pchHeapNeeded != 0) {
    while (!headers_.empty()) discard(headers_.begin());
    nvrtc.setPchHeapSize(tracked.result.pchHeapNeeded);
  }
  if (headers_.size() > mostKept) discard(std::prev(headers_.end()));
  if (!tracked.result.succeeded) return std::nullopt;
  ++unreused_[family];
  return tracked;
}

}  // namespace kiln::detail::cuda
