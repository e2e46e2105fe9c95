#include "callable.hpp"

#include <structmember.h>

#include <cstddef>
#include <utility>

namespace kiln::python {
namespace {

struct Callable {
  PyObject base;
  vectorcallfunc entry;
  PyObject* call;
  PyObject* kernel;
};

Callable& fieldsOf(PyObject* object) { return *reinterpret_cast<Callable*>(object); }

PyObject* forwardCall(PyObject* self, PyObject* const* arguments, std::size_t countAndFlag,
                      PyObject* keywords) {
  const nb::object function = nb::borrow(fieldsOf(self).call);
  if (!function) return PyErr_Format(PyExc_TypeError, "this object has not been initialised");
  if ((countAndFlag & PY_VECTORCALL_ARGUMENTS_OFFSET) == 0) {
    const nb::object method = nb::steal(PyMethod_New(function.ptr(), self));
    return method ? PyObject_Vectorcall(method.ptr(), arguments, countAndFlag, keywords) : nullptr;
  }
  // That flag lends the place before the first argument.
  PyObject** all = const_cast<PyObject**>(arguments) - 1;
  PyObject* const before = std::exchange(*all, self);
  const auto count = static_cast<std::size_t>(PyVectorcall_NARGS(countAndFlag)) + 1;
  PyObject* result = PyObject_Vectorcall(function.ptr(), all, count, keywords);
  *all = before;
  return result;
}

PyObject* makeCallable(PyTypeObject* type, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  PyObject* made = type->tp_alloc(type, 0);
  if (made != nullptr) fieldsOf(made).entry = forwardCall;
  return made;
}

void destroyCallable(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Py_XDECREF(fieldsOf(self).call);
  Py_XDECREF(fieldsOf(self).kernel);
  type->tp_free(self);
  Py_DECREF(type);
}

}  // namespace

void bindCallable(nb::module_& module) {
  static std::array<PyMemberDef, 4> members{
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(Callable, entry), READONLY, nullptr},
       {"_kiln_call", T_OBJECT, offsetof(Callable, call), 0, nullptr},
       {"_kiln_kernel", T_OBJECT, offsetof(Callable, kernel), 0, nullptr}}};
  std::array<PyType_Slot, 5> slots{{{Py_tp_new, reinterpret_cast<void*>(makeCallable)},
                                    {Py_tp_dealloc, reinterpret_cast<void*>(destroyCallable)},
                                    {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                    {Py_tp_members, members.data()}}};
  PyType_Spec spec{"kiln._core.Callable", sizeof(Callable), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE |
                       Py_TPFLAGS_HAVE_VECTORCALL,
                   slots.data()};
  const nb::object type = nb::steal(PyType_FromSpec(&spec));
  if (!type) throw nb::python_error();
  module.attr("Callable") = type;
}

nb::object kernelOf(nb::handle callable) {
  PyObject* kernel = fieldsOf(callable.ptr()).kernel;
  return kernel != nullptr ? nb::borrow(kernel) : nb::none();
}

}  // namespace kiln::python
