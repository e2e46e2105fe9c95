#pragma once

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "package.hpp"

/// Each of these adds some of the classes that `kiln/_core.pyi` lists.
namespace kiln::python {

void bindEngines(nb::module_& module);
void bindStreams(nb::module_& module);
void bindKernels(nb::module_& module);
void bindCupy(nb::module_& module);

inline std::string_view textIn(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

}  // namespace kiln::python
