#pragma once

#include <vector>

#include "argument_reader.hpp"

namespace kiln::python {

/// What a launch on CuPy's arrays has found out about the types of its arguments. A later launch
/// with the same types then has only their values to read, which halves its time in Kiln.
class KnownArguments {
 public:
  static constexpr std::size_t most = 32;

  /// The arguments of one launch. It is left uninitialised, since few of its bytes are used.
  struct Values {
    Values() noexcept {}  // NOLINT(modernize-use-equals-default)
    union {
      std::array<Argument, most> arguments;
    };
    std::array<std::uint64_t, most> numbers;
  };

  /// Learns from `objects`, which have passed all checks as `arguments`. It gives nothing unless
  /// there is an array of CuPy's, and all the rest are numbers.
  static std::optional<KnownArguments> learn(std::span<PyObject* const> objects,
                                             std::span<const Argument> arguments,
                                             Leniency leniency);

  /// Whether `objects` have the Python types that were learnt.
  [[nodiscard]] bool hasTypesOf(std::span<PyObject* const> objects) const noexcept;
  /// Reads `objects`, which have those types. It gives false if any of them needs a closer look,
  /// and so never refuses one itself.
  bool read(std::span<PyObject* const> objects, const DeviceInUse& device, Values& values) const;
  /// Keeps the arrays among `objects` alive until the work now queued on `stream` has ended.
  void hold(std::span<PyObject* const> objects, StreamInUse& stream) const;

  const TypeTraits* arrays = nullptr;  ///< Those of the first array.

 private:
  struct Slot {
    enum class Kind : std::uint8_t { array, numpyNumber, pythonInteger, pythonFloat };

    Kind kind = Kind::array;
    PyTypeObject* type = nullptr;  // TypeTraits keeps it alive.
    Argument argument;             // All but its address is the same in each launch.
    nb::object dtype;              // Of an array.
    Element element;               // Of an array.
    std::ptrdiff_t offset = 0;     // Where a NumPy number has its bytes.
  };

  static std::optional<Slot> slotFor(PyObject* object, const Argument& argument);
  bool readArray(const Slot& slot, PyObject* array, const DeviceInUse& device, Argument& to) const;

  std::vector<Slot> slots_;
  Leniency leniency_;
};

}  // namespace kiln::python
