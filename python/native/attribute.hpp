#pragma once

#include "package.hpp"

namespace kiln::python {

/// One attribute that launches read again and again. It remembers how the latest type provides it,
/// which halves the time of a `getattr`. It is for static variables, so it has no destructor.
class Attribute {
 public:
  explicit Attribute(const char* name) : name_(PyUnicode_InternFromString(name)) {}

  /// The attribute of `object`.
  nb::object of(nb::handle object) {
    if (!type_.is(object.type())) learn(object.type());
    if (!descriptor_) return nb::getattr(object, name_);
    const PyGetSetDef& getter =
        *reinterpret_cast<PyGetSetDescrObject*>(descriptor_.ptr())->d_getset;
    PyObject* value = getter.get(object.ptr(), getter.closure);
    if (value == nullptr) throw nb::python_error();
    return nb::steal(value);
  }

 private:
  // Only an extension's getter is kept: no instance can hide it, and no program replaces it.
  void learn(nb::handle type) {
    nb::object found = nb::getattr(type, name_, nb::none());
    const bool isGetter = Py_IS_TYPE(found.ptr(), &PyGetSetDescr_Type) != 0 &&
                          PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(type.ptr()),
                                           PyDescr_TYPE(found.ptr())) != 0;
    const nb::object oldType = nb::steal(std::exchange(type_, type.inc_ref()));
    const nb::object oldDescriptor =
        nb::steal(std::exchange(descriptor_, isGetter ? found.release() : nb::handle()));
  }

  nb::handle name_, type_, descriptor_;
};

}  // namespace kiln::python
