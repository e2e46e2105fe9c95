#pragma once

#include <kiln/enqueue_args.hpp>

#include "package.hpp"

namespace kiln::python {

/// The sizes in `sizes`, an integer or up to three of them, which errors call `name`.
Dim3 readSizes(nb::handle sizes, std::string_view name);

}  // namespace kiln::python
