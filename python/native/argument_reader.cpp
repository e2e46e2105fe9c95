#include "argument_reader.hpp"

#include <fmt/core.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <cstring>

#include "cupy_array.hpp"
#include "os/process_life.hpp"
#include "support/limits.hpp"

namespace kiln::python {
namespace {

using Way = TypeTraits::Way;

void refuseGiven(Given& given, std::string why) {
  given.form = Given::Form::refused;
  given.text = std::move(why);
}

long double valueOfInteger(nb::handle integer) {
  int overflow = 0;
  const long long small = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow == 0) return small;
  if (std::uint64_t large = 0; nb::try_cast(integer, large)) return large;
  // It fits no integer, and must not be rounded into one.
  const double rounded = PyLong_AsDouble(integer.ptr());
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return static_cast<long double>(rounded) + overflow;
}

void readPlain(nb::handle object, Given& given) {
  PyObject* raw = object.ptr();
  given.form = object.is_none() ? Given::Form::memory : Given::Form::number;
  given.isUntyped = true;
  if (PyLong_Check(raw)) {
    given.element = PyBool_Check(raw) ? Element{Element::Family::boolean, 1}
                                      : Element{Element::Family::signedInteger, 8};
    given.real = valueOfInteger(object);
  } else if (PyFloat_Check(raw)) {
    given.element = {Element::Family::floating, 8};
    given.real = PyFloat_AS_DOUBLE(raw);
  } else if (PyComplex_Check(raw)) {
    given.element = {Element::Family::complex, 16};
    given.real = PyComplex_RealAsDouble(raw);
    given.imaginary = PyComplex_ImagAsDouble(raw);
  }
}

void readValue(const Py_buffer& view, Given& given) {
  const auto bytes = static_cast<std::size_t>(view.len);
  const auto partAt = [&]<class T>(T part, std::size_t index) {
    std::memcpy(&part, static_cast<const char*>(view.buf) + index * sizeof(T), sizeof(T));
    return part;
  };
  given.form = Given::Form::number;
  if (const Scalar scalar = given.element.scalar(); scalar != Scalar::unknown) {
    detail::withTypeOf(scalar, [&](auto zero) { given.real = partAt(zero, 0); });
  } else if (given.element.family == Element::Family::complex) {
    given.real = bytes == 8 ? partAt(0.0F, 0) : partAt(0.0, 0);
    given.imaginary = bytes == 8 ? partAt(0.0F, 1) : partAt(0.0, 1);
  } else if (bytes == 0 || bytes > detail::limits::mebibyte) {
    refuseGiven(given, fmt::format("is a value of {} bytes", bytes));
  } else {
    given.form = Given::Form::bytes;
    given.text.assign(static_cast<const char*>(view.buf), bytes);
  }
}

}  // namespace

LentBuffer::LentBuffer(nb::handle object) {
  if (PyObject_GetBuffer(object.ptr(), &view, PyBUF_RECORDS_RO) != 0) throw nb::python_error();
}

Element elementOfDtype(nb::handle dtype) {
  // NumPy has one object for each type of number, and those are kept. Structs may come without end.
  static detail::Immortal<std::vector<std::pair<nb::object, Element>>> known;
  for (const auto& [object, element] : *known) {
    if (object.is(dtype)) return element;
  }
  const Element element = Element::ofFormat(nb::cast<std::string>(callHook("format_of", dtype)),
                                            nb::cast<std::size_t>(dtype.attr("itemsize")));
  if (nb::cast<int>(dtype.attr("isbuiltin")) == 1) known->emplace_back(nb::borrow(dtype), element);
  return element;
}

const TypeTraits* TypeTraits::of(nb::handle object) {
  PyObject* raw = object.ptr();
  if (PyLong_Check(raw) || PyFloat_CheckExact(raw) || object.is_none() || PyComplex_CheckExact(raw))
    return nullptr;
  // It keeps each type alive, so that no other gets its address.
  static detail::Immortal<std::unordered_map<PyObject*, TypeTraits>> known;
  const nb::handle type = object.type();
  if (const auto found = known->find(type.ptr()); found != known->end()) return &found->second;

  const nb::tuple described(callHook("describe_type", object));
  TypeTraits traits{nb::borrow(type), static_cast<Way>(nb::cast<int>(described[0])),
                    nb::cast<bool>(described[1]), described[2]};
  if (traits.way == Way::exchange) {
    const auto* api = static_cast<const dlpack::Exchange*>(
        PyCapsule_GetPointer(type.attr("__dlpack_c_exchange_api__").ptr(), "dlpack_exchange_api"));
    PyErr_Clear();
    while (api != nullptr && api->major != 1) api = api->older;
    traits.exchange = api;
    if (api == nullptr || api->describe == nullptr) traits.way = Way::dlpack;
  }
  return &known->try_emplace(type.ptr(), std::move(traits)).first->second;
}

std::shared_ptr<StreamInUse> TypeTraits::currentStream(DeviceInUse& device) const {
  if (way == Way::own) return device.ownStream;
  if (!device.isCuda) return nullptr;
  if (way == Way::exchange) {
    NativeHandle native = nullptr;
    if (exchange->currentStream(dlpack::cuda, device.index, &native) != 0) throw nb::python_error();
    return device.streamAt(native);
  }
  if (way == Way::converted || function.is_none()) return nullptr;
  return device.streamOf(callPython(function, device.index));
}

ReadArgument ArgumentReader::read(nb::handle object, const TypeTraits* traits, Given& given) const
    try {
  if (traits == nullptr) return readPlain(object, given), ReadArgument();
  switch (traits->way) {
    case Way::buffer: return readBuffer(object, *traits, given);
    case Way::dlpack: return readCapsule(object, *traits, given);
    case Way::cupy: return readCupy(object, given), ReadArgument{nb::borrow(object)};
    case Way::exchange: return readExchanged(object, *traits->exchange, given);
    case Way::own: {
      const auto& memory = nb::cast<const MemoryObject&>(object);
      given.form = Given::Form::memory;
      given.memory = memory.bytes;
      given.element = memory.element;
      // Kiln keeps its own arrays, but not a module for the sake of a variable.
      return {given.memory.allocation == nullptr ? nb::borrow(object) : nb::object()};
    }
    case Way::local:
      given.form = Given::Form::local;
      given.memory.bytes = nb::cast<std::size_t>(object.attr("nbytes"));
      return {};
    case Way::converted:
      return readPlain(callPython(traits->function, object), given),
             ReadArgument{nb::borrow(object)};
    default:
      refuseGiven(given, fmt::format("is of the type {}, which is neither a number nor an array",
                                     nb::type_name(traits->type).c_str()));
      return {};
  }
} catch (const nb::python_error& error) {
  if (!error.matches(PyExc_Exception)) throw;
  refuseGiven(given, "cannot be read: " + nb::cast<std::string>(nb::str(error.value())));
  return {};
}

ReadArgument ArgumentReader::readBuffer(nb::handle object, const TypeTraits& traits,
                                        Given& given) const {
  const LentBuffer lent(object);
  const Py_buffer& view = lent.view;
  if (view.itemsize > 1 && (lent.format().starts_with('>') || lent.format().starts_with('!')))
    return refuseGiven(given, "has its bytes in big-endian order"), ReadArgument();

  const bool isBytes = PyBytes_Check(object.ptr());
  if (!isBytes) given.element = lent.element();
  if (isBytes || (view.ndim == 0 && !traits.isArray) ||
      (leniency_.likeCupy && view.len == view.itemsize))
    return readValue(view, given), ReadArgument();

  given.isReadOnly = view.readonly != 0;
  setMemory(given, view.buf, static_cast<std::size_t>(view.len),
            PyBuffer_IsContiguous(&view, 'C') != 0, dlpack::host, 0);
  if (traits.isArray) return {nb::borrow(object), true};
  // A view also keeps a `bytearray` from being resized.
  nb::object owner = nb::steal(PyMemoryView_FromObject(object.ptr()));
  if (!owner) throw nb::python_error();
  return {std::move(owner), true};
}

ReadArgument ArgumentReader::readExchanged(nb::handle object, const dlpack::Exchange& api,
                                           Given& given) const {
  // A tensor can be given other memory. On its own stream, its framework then knows when to reuse
  // the old one, so holding the tensor is enough.
  nb::object owner = isStreamPassed_ ? callHook("owner_of_memory", object) : nb::borrow(object);
  dlpack::Tensor tensor;
  if (api.describe(object.ptr(), &tensor) != 0) throw nb::python_error();
  readTensor(tensor, given);
  // A negated view is the imaginary part of a complex tensor, and so has gaps unless it is one
  // number.
  if ((given.element.family == Element::Family::complex || leniency_.anyLayout ||
       given.memory.bytes == given.element.size) &&
      nb::cast<bool>(callHook("is_unresolved", object)))
    refuseGiven(given, "is still to be conjugated or negated: call resolve_conj or resolve_neg");
  return {std::move(owner), !device_.isCuda};
}

ReadArgument ArgumentReader::readCapsule(nb::handle object, const TypeTraits& traits,
                                         Given& given) const {
  // For DLPack, -1 asks for no ordering, and 1 is the legacy stream.
  const bool hasStream = device_.isCuda && !traits.function.is_none();
  const std::intptr_t stream =
      hasStream || !device_.isCuda ? -1 : reinterpret_cast<std::intptr_t>(stream_.stream.native());
  // It is never marked as used, so it frees its tensor when it is dropped.
  nb::object capsule = callHook("export_array", object, stream);
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    const auto& exported = *static_cast<const dlpack::VersionedTensor*>(
        PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
    if (exported.major != 1)
      return refuseGiven(given, "has an unknown version of DLPack"), ReadArgument();
    given.isReadOnly = (exported.flags & dlpack::VersionedTensor::readOnly) != 0;
    readTensor(exported.tensor, given);
  } else if (const void* tensor = PyCapsule_GetPointer(capsule.ptr(), "dltensor")) {
    readTensor(*static_cast<const dlpack::Tensor*>(tensor), given);
  } else {
    throw nb::python_error();
  }
  return {std::move(capsule), !hasStream};
}

void ArgumentReader::readTensor(const dlpack::Tensor& tensor, Given& given) const {
  const bool isKnown = tensor.dtype.lanes == 1 &&
                       tensor.dtype.code <= static_cast<std::uint8_t>(Element::Family::boolean);
  given.element = {
      isKnown ? static_cast<Element::Family>(tensor.dtype.code) : Element::Family::other,
      (std::size_t{tensor.dtype.bits} * tensor.dtype.lanes + 7) / 8};
  std::int64_t count = 1;
  bool isContiguous = true;
  for (int axis = tensor.ndim; axis-- != 0; count *= tensor.shape[axis]) {
    if (tensor.strides != nullptr && tensor.shape[axis] != 1 && tensor.strides[axis] != count)
      isContiguous = false;
  }
  setMemory(given, static_cast<char*>(tensor.data) + tensor.byte_offset,
            static_cast<std::size_t>(count) * given.element.size, isContiguous || count == 0,
            static_cast<dlpack::Place>(tensor.device.device_type), tensor.device.device_id);
}

void ArgumentReader::readCupy(nb::handle object, Given& given) const {
  const CupyArray array(object);
  given.element = elementOfDtype(array.dtype());
  setMemory(given, array.start(), array.size() * given.element.size, array.isContiguous(),
            dlpack::cuda, array.deviceIndex());
}

void ArgumentReader::setMemory(Given& given, void* start, std::size_t bytes, bool isContiguous,
                               dlpack::Place place, int deviceIndex) const {
  const bool isOnHost = place == dlpack::host || place == dlpack::cudaPinned;
  const bool isThisGpu =
      place == dlpack::cudaManaged ||
      (place == dlpack::cuda && (deviceIndex == device_.index || leniency_.likeCupy));
  if (isOnHost ? !device_.takesHostMemory : !(isThisGpu && device_.isCuda)) {
    return refuseGiven(
        given, fmt::format("is on {}, but the kernel is on {}: copy it there, as Device.array does",
                           isOnHost                ? "the host"
                           : place == dlpack::cuda ? fmt::format("cuda:{}", deviceIndex)
                                                   : "another device",
                           device_.info.id));
  }
  // OpenCL is given a range of memory, and not just its start.
  if (!isContiguous && (!leniency_.anyLayout || device_.isOpenCl))
    return refuseGiven(given, "is not contiguous in C's order: make a contiguous copy");
  if (bytes != 0 && !given.element.isAligned(start))
    return refuseGiven(given, "is not aligned for its elements");
  given.form = Given::Form::memory;
  given.memory = {start, 0, bytes, nullptr};
}

}  // namespace kiln::python
