#pragma once

#include "cache/key.hpp"

namespace kiln::detail {

/// One line for each thing in `wanted` that is not as in `stored`.
std::vector<std::string> differences(const Description& wanted, const Description& stored);

}  // namespace kiln::detail
