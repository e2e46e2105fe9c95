#include "compile/dump.hpp"

#include <fmt/core.h>

#include <kiln/digest.hpp>

#include "support/files.hpp"
#include "support/limits.hpp"

namespace kiln::detail {
namespace {

std::string shortHash(std::string_view bytes) { return Digest::of(bytes).hex().substr(0, 12); }

void put(const std::string& path, const std::string& bytes) {
  if (readFileIfThere(path, limits::entryBytes) == bytes) return;
  makeDirs(parentOf(path));
  writeFileAtomically(path, bytes);
}

}  // namespace

void nameSourcesForDump(backend::Recipe& recipe) {
  for (backend::File& source : recipe.sources) {
    source.name = fmt::format("{}/{}", shortHash(source.text), source.name);
  }
}

void dumpSources(const std::string& folder, const backend::Recipe& recipe) {
  for (const auto* files : {&recipe.sources, &recipe.headers}) {
    for (const backend::File& file : *files)
      put(fmt::format("{}/{}", folder, file.name), file.text);
  }
}

std::string dumpBinary(const std::string& folder, const backend::Recipe& recipe,
                       const backend::Binary& binary) {
  std::string path =
      fmt::format("{}/{}.{}.{}", folder, recipe.sources.back().name, shortHash(binary.code),
                  binary.format.empty() ? "bin" : binary.format);
  put(path, binary.code);
  return path;
}

}  // namespace kiln::detail
