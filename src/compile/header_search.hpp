#pragma once

#include <kiln/backend/compiler.hpp>

namespace kiln::detail {

struct FoundHeader {
  backend::File file;  ///< One from disk has its text as it was saved.
  std::string path;    ///< Empty for one in memory.
};

/// The header that `from` names: in memory, else beside `from` if the name is `quoted`, else in the
/// include folders. Adds each file that it reads or looks for to `uses`.
std::optional<FoundHeader> findHeader(const backend::Recipe& recipe, const std::string& name,
                                      bool quoted, const FoundHeader& from,
                                      std::vector<backend::FileUse>& uses);

/// The in-memory header `name`, or null.
const backend::File* findInMemory(const backend::Recipe& recipe, std::string_view name);

}  // namespace kiln::detail
