#include "compile/header_search.hpp"

#include <algorithm>

#include "support/files.hpp"
#include "support/limits.hpp"

namespace kiln::detail {

const backend::File* findInMemory(const backend::Recipe& recipe, std::string_view name) {
  const auto found = std::ranges::find(recipe.headers, name, &backend::File::name);
  return found != recipe.headers.end() ? &*found : nullptr;
}

std::optional<FoundHeader> findHeader(const backend::Recipe& recipe, const std::string& name,
                                      bool quoted, const FoundHeader& from,
                                      std::vector<backend::FileUse>& uses) {
  if (quoted && from.path.empty()) {
    if (const auto* file = findInMemory(recipe, parentOf(from.file.name) + '/' + name))
      return FoundHeader{*file, {}};
  }
  if (const auto* file = findInMemory(recipe, name)) return FoundHeader{*file, {}};

  std::vector<std::string> paths;
  if (name.starts_with('/')) {
    paths.push_back(name);
  } else {
    if (quoted && !from.path.empty()) paths.push_back(parentOf(from.path) + '/' + name);
    for (const std::string& dir : recipe.includeDirs)
      paths.push_back(std::string(dir).append("/").append(name));
  }
  for (const std::string& path : paths) {
    auto text = readFileIfThere(path, limits::sourceBytes);
    uses.push_back({path, text ? backend::FileUse::Kind::read : backend::FileUse::Kind::absent});
    if (text) return FoundHeader{{name, std::move(*text)}, path};
  }
  return std::nullopt;
}

}  // namespace kiln::detail
