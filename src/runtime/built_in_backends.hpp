#pragma once

#include <kiln/backend.hpp>
#include <memory>
#include <vector>

namespace kiln::detail {

/// The backends that every Engine starts with, best first. src/backends defines this, so that the
/// engine includes none of them. One that the build left out is there too, and says so.
const std::vector<std::shared_ptr<backend::Backend>>& builtInBackends();

}  // namespace kiln::detail
