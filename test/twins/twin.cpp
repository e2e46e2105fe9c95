// Built into two static libraries, each with a kernel and a bundle of its own under the same names.

#include "kernels/twin.hpp"

#include "bundles/ready.hpp"

namespace test {

std::string KILN_TWIN() {
  // Through a pointer, so that the compiler cannot put the value in place of the variable.
  const kiln::StaticBytes* volatile bundle = &bundles::ready;
  const kiln::Source* volatile source = &kernels::twin;
  return source->text() + std::string(reinterpret_cast<const char*>(bundle->begin),
                                      reinterpret_cast<const char*>(bundle->end));
}

}  // namespace test
