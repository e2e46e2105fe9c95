#pragma once

#include <kiln/list.hpp>
#include <kiln/option.hpp>

#include "array/call.hpp"

namespace kiln::array::detail {

/// The source of the kernel `fused`, or in GLSL `main`, with the parameters of `call`.
std::string kernelText(const Call& call);
/// The headers that it includes.
List<Option> kernelOptions(Dialect dialect);

}  // namespace kiln::array::detail
