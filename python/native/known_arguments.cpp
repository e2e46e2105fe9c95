#include "known_arguments.hpp"

#include <cmath>
#include <cstring>

#include "cupy_array.hpp"
#include "kernel/launch_checks.hpp"

namespace kiln::python {
namespace {

// Where `number` has its bytes, if it is a NumPy number that is passed with no conversion.
std::optional<std::ptrdiff_t> offsetOfValue(PyObject* number, Scalar wanted) {
  if (!nb::cast<bool>(callHook("is_a", nb::handle(number), "numpy", "number"))) return std::nullopt;
  const LentBuffer lent(number);
  const std::ptrdiff_t offset = static_cast<char*>(lent.view.buf) - reinterpret_cast<char*>(number);
  const bool isWithin = offset > 0 && offset + lent.view.len <= Py_TYPE(number)->tp_basicsize;
  return isWithin && lent.element().scalar() == wanted ? std::optional(offset) : std::nullopt;
}

template <class T>
bool store(T value, std::uint64_t& to) {
  std::memcpy(&to, &value, sizeof(value));
  return true;
}

template <class T>
bool storeFloat(Scalar scalar, T value, std::uint64_t& to) {
  if (scalar == Scalar::float64) return store(static_cast<double>(value), to);
  return std::abs(static_cast<double>(value)) <= std::numeric_limits<float>::max() &&
         store(static_cast<float>(value), to);
}

bool isFloating(Scalar scalar) { return scalar == Scalar::float32 || scalar == Scalar::float64; }

}  // namespace

std::optional<KnownArguments::Slot> KnownArguments::slotFor(PyObject* object,
                                                            const Argument& argument) {
  Slot slot{Slot::Kind::array, Py_TYPE(object), argument, {}, {}, 0};
  const TypeTraits* traits = TypeTraits::of(object);
  if (traits != nullptr && traits->way == TypeTraits::Way::cupy) {
    slot.argument.memory = {};
    slot.dtype = CupyArray(object).dtype();
    slot.element = elementOfDtype(slot.dtype);
    return slot;
  }
  if (argument.kind != Argument::Kind::value || argument.scalar == Scalar::unknown)
    return std::nullopt;
  if (PyLong_CheckExact(object)) {
    slot.kind = Slot::Kind::pythonInteger;
  } else if (PyFloat_CheckExact(object) && isFloating(argument.scalar)) {
    slot.kind = Slot::Kind::pythonFloat;
  } else if (const auto offset = traits ? offsetOfValue(object, argument.scalar) : std::nullopt) {
    slot.kind = Slot::Kind::numpyNumber;
    slot.offset = *offset;
  } else {
    return std::nullopt;
  }
  return slot;
}

std::optional<KnownArguments> KnownArguments::learn(std::span<PyObject* const> objects,
                                                    std::span<const Argument> arguments,
                                                    Leniency leniency) {
  if (objects.size() > most) return std::nullopt;
  KnownArguments known;
  known.leniency_ = leniency;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    auto slot = slotFor(objects[i], arguments[i]);
    if (!slot) return std::nullopt;
    if (slot->kind == Slot::Kind::array && known.arrays == nullptr)
      known.arrays = TypeTraits::of(objects[i]);
    known.slots_.push_back(*std::move(slot));
  }
  return known.arrays != nullptr ? std::optional(std::move(known)) : std::nullopt;
}

bool KnownArguments::hasTypesOf(std::span<PyObject* const> objects) const noexcept {
  return std::ranges::equal(objects, slots_, [](PyObject* object, const Slot& slot) {
    return Py_TYPE(object) == slot.type;
  });
}

bool KnownArguments::readArray(const Slot& slot, PyObject* object, const DeviceInUse& device,
                               Argument& to) const {
  const CupyArray array(object);
  to.memory.handle = array.start();
  return array.dtype().is(slot.dtype) && slot.element.isAligned(to.memory.handle) &&
         (leniency_.anyLayout || array.isContiguous()) &&
         (leniency_.likeCupy || array.deviceIndex() == device.index);
}

bool KnownArguments::read(std::span<PyObject* const> objects, const DeviceInUse& device,
                          Values& values) const {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const Slot& slot = slots_[i];
    Argument& argument = *new (&values.arguments[i]) Argument(slot.argument);
    std::uint64_t& number = values.numbers[i];
    switch (slot.kind) {
      case Slot::Kind::array:
        if (!readArray(slot, objects[i], device, argument)) return false;
        break;
      case Slot::Kind::numpyNumber:
        argument.value = reinterpret_cast<const char*>(objects[i]) + slot.offset;
        break;
      case Slot::Kind::pythonFloat:
        argument.value = &number;
        if (!storeFloat(argument.scalar, PyFloat_AS_DOUBLE(objects[i]), number)) return false;
        break;
      case Slot::Kind::pythonInteger: {
        argument.value = &number;
        std::int64_t value = 0;
        if (!nb::try_cast(nb::handle(objects[i]), value, false) ||
            !(isFloating(argument.scalar)
                  ? storeFloat(argument.scalar, value, number)
                  : detail::storeInteger(argument.scalar, false, value, &number)))
          return false;
      }
    }
  }
  return true;
}

void KnownArguments::hold(std::span<PyObject* const> objects, StreamInUse& stream) const {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (slots_[i].kind == Slot::Kind::array && !stream.holdLonger(objects[i]))
      stream.hold(objects[i], CupyArray(objects[i]).size() * slots_[i].element.size);
  }
}

}  // namespace kiln::python
