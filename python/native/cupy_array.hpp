#pragma once

#include "attribute.hpp"

namespace kiln::python {

/// Reads a `cupy.ndarray` by its attributes. That makes no capsule, and unlike DLPack works for
/// structs too.
class CupyArray {
 public:
  explicit CupyArray(nb::handle array) : array_(array) {}

  [[nodiscard]] nb::object dtype() const {
    static Attribute dtype("dtype");
    return dtype.of(array_);
  }
  /// The number of its elements.
  [[nodiscard]] std::size_t size() const {
    static Attribute size("size");
    return nb::cast<std::size_t>(size.of(array_));
  }
  [[nodiscard]] void* start() const {
    static Attribute ptr("ptr");
    void* address = PyLong_AsVoidPtr(ptr.of(memory()).ptr());
    if (address == nullptr && PyErr_Occurred() != nullptr) throw nb::python_error();
    return address;
  }
  [[nodiscard]] int deviceIndex() const {
    static Attribute deviceId("device_id");
    return nb::cast<int>(deviceId.of(memory()));
  }
  /// In C's order. `flags` would make an object in Python for each question.
  [[nodiscard]] bool isContiguous() const {
    static Attribute contiguous("_c_contiguous");
    return nb::cast<bool>(contiguous.of(array_));
  }

 private:
  [[nodiscard]] nb::object memory() const {
    static Attribute data("data");
    return data.of(array_);
  }

  nb::handle array_;
};

}  // namespace kiln::python
