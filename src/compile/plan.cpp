#include "compile/plan.hpp"

#include <array>

namespace kiln::detail {

void Plan::hash() {
  contentKey = description.contentKey();
  key = description.key(contentKey);
  Hasher local;
  local.add(key);
  for (const std::string& dir : recipe.includeDirs) local.add(dir);
  localKey = local.digest();
  if (label.empty()) label = description.label();
}

std::string_view nameOf(Origin origin) {
  constexpr std::array<std::string_view, 5> names{"compiled", "memory", "disk", "bundle", "remote"};
  return names.at(static_cast<std::size_t>(origin));
}

}  // namespace kiln::detail
