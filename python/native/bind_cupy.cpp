// The call of a `kiln.cupy.RawKernel`. In Python it would take as long as all the checks.

#include "bindings.hpp"
#include "callable.hpp"
#include "sizes.hpp"

namespace kiln::python {
namespace {

using namespace nb::literals;

// CuPy takes a size of 0 for 1.
Dim3 readSizesLikeCupy(nb::handle sizes, std::string_view name) {
  const Dim3 size = readSizes(sizes, name);
  return {std::max(size.x, 1U), std::max(size.y, 1U), std::max(size.z, 1U)};
}

}  // namespace

void bindCupy(nb::module_& module) {
  module.def("raw_kernel_call", [](const nb::object& currentStream) {
    return nb::cpp_function(
        [currentStream](nb::handle self, nb::handle grid, nb::handle block, nb::handle arguments,
                        std::size_t sharedBytes, nb::handle stream) {
          nb::object built = kernelOf(self);
          nb::object blocks = nb::borrow(grid);
          bool isCooperative = false;
          if (built.is_none() || !nb::inst_ptr<KernelObject>(built)->device().isCurrent()) {
            const nb::tuple prepared(callPython(self.attr("_prepare"), grid, block, sharedBytes));
            built = prepared[0];
            blocks = prepared[1];
            isCooperative = nb::cast<bool>(prepared[2]);
          }
          KernelObject& kernel = *nb::inst_ptr<KernelObject>(built);
          kernel.launch(
              {readSizesLikeCupy(blocks, "grid"), readSizesLikeCupy(block, "block"), sharedBytes,
               Dim3(), isCooperative},
              stream.is_none() ? callPython(currentStream, kernel.device().index) : stream,
              itemsOf(asTuple(arguments)));
        },
        nb::name("__call__"), "self"_a, "grid"_a, "block"_a, "args"_a, "shared_mem"_a = 0,
        "stream"_a = nb::none());
  });
}

}  // namespace kiln::python
