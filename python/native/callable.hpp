#pragma once

#include "kernel_object.hpp"

namespace kiln::python {

/// Adds the class `_core.Callable`, which is the base of the objects that launch a kernel when they
/// are called. A `__call__` would cost a tuple, a dictionary and a look-up in each launch.
///
/// Calling an instance calls its `_kiln_call`, with the instance as the first argument. Its
/// `_kiln_kernel` is a `_core.Kernel` or None. Neither may refer back to the instance. The prefix
/// keeps them apart from the names of a subclass.
void bindCallable(nb::module_& module);

/// The `_kiln_kernel` of `callable`, which must be a `_core.Callable`.
nb::object kernelOf(nb::handle callable);

}  // namespace kiln::python
