#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <array>
#include <kiln/config.hpp>
#include <span>

/// The extension module `kiln._core`. Its functions need the interpreter's lock unless they say
/// otherwise. This file has what it asks of the package's Python side.
namespace kiln::python {

namespace nb = nanobind;

/// Never returns. An interpreter that is exiting ends a daemon thread by unwinding it when it takes
/// the lock, which would abort the process at the next frame that cannot throw.
[[noreturn]] void parkThread();

/// Runs `step`, which may take the interpreter's lock, and can throw only for that reason.
template <class F>
auto orPark(const F& step) noexcept {
  try {
    return step();
  } catch (...) {
    parkThread();
  }
}

/// Calls a Python function, in a way that is safe on a daemon thread.
template <class... Args>
nb::object callPython(nb::handle function, const Args&... args) {
  const std::array<nb::object, sizeof...(Args)> objects{nb::cast(args, nb::rv_policy::copy)...};
  std::array<PyObject*, sizeof...(Args)> pointers{};
  std::ranges::transform(objects, pointers.begin(), &nb::object::ptr);
  PyObject* result = orPark([&] {
    return PyObject_Vectorcall(function.ptr(), pointers.data(), pointers.size(), nullptr);
  });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// `items` as a tuple, which no other thread can change.
inline nb::tuple asTuple(nb::handle items) {
  return PyTuple_CheckExact(items.ptr()) ? nb::borrow<nb::tuple>(items) : nb::tuple(items);
}

inline std::span<PyObject* const> itemsOf(const nb::tuple& tuple) {
  return {PySequence_Fast_ITEMS(tuple.ptr()), tuple.size()};
}

/// The module `kiln._hooks`, which the package sets before all else.
nb::handle& hooksModule();

/// Calls the function `name` of that module.
template <class... Args>
nb::object callHook(const char* name, const Args&... args) {
  return callPython(nb::getattr(hooksModule(), name), args...);
}

/// Has nanobind raise the package's own exceptions for Kiln's.
void translateErrors();

/// A Config::logSink. It needs no lock, since it only keeps the message for deliverLogs().
void keepLog(LogLevel level, std::string_view message);
/// Hands the messages that were kept to `logging`.
void deliverLogs();

}  // namespace kiln::python
