#include "sizes.hpp"

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::python {
namespace {

[[noreturn, gnu::cold]] void refuseSizes(nb::handle sizes, std::string_view name) {
  PyErr_Clear();
  detail::fail(ErrorCode::invalidArgument,
               "`{}` must be one to three whole numbers from 0 to 4294967295, not {}", name,
               detail::abbreviate(nb::repr(sizes).c_str()));
}

}  // namespace

Dim3 readSizes(nb::handle sizes, std::string_view name) {
  const auto read = [&](nb::handle size) {
    int overflow = 0;
    const long long value = PyLong_AsLongLongAndOverflow(size.ptr(), &overflow);  // Or else -1.
    if (!std::in_range<std::uint32_t>(value)) refuseSizes(sizes, name);
    return static_cast<std::uint32_t>(value);
  };
  if (!PyTuple_Check(sizes.ptr()) && !PyList_Check(sizes.ptr())) return {read(sizes), 1, 1};
  const nb::tuple tuple = asTuple(sizes);
  const std::span all = itemsOf(tuple);
  if (all.empty() || all.size() > 3) refuseSizes(sizes, name);
  return {read(all[0]), all.size() > 1 ? read(all[1]) : 1, all.size() > 2 ? read(all[2]) : 1};
}

}  // namespace kiln::python
