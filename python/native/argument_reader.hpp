#pragma once

#include "device_in_use.hpp"
#include "dlpack.hpp"
#include "given.hpp"

namespace kiln::python {

/// What a `kiln.DeviceArray` holds.
struct MemoryObject {
  DeviceSpan<std::byte> bytes;
  std::shared_ptr<const void> owner;  ///< An array, or the kernel whose variable this is.
  Element element;
};

/// An object's memory by the buffer protocol, for as long as this exists.
struct LentBuffer {
  explicit LentBuffer(nb::handle object);
  LentBuffer(const LentBuffer&) = delete;
  LentBuffer& operator=(const LentBuffer&) = delete;
  ~LentBuffer() { PyBuffer_Release(&view); }

  [[nodiscard]] std::string_view format() const {
    return view.format != nullptr ? view.format : "B";
  }
  [[nodiscard]] Element element() const {
    return Element::ofFormat(format(), static_cast<std::size_t>(view.itemsize));
  }

  Py_buffer view;
};

/// The element that a NumPy `dtype` stands for.
Element elementOfDtype(nb::handle dtype);

/// How the objects of one Python type are read. `kiln._hooks.describe_type` decides.
struct TypeTraits {
  /// The values are those of `kiln._hooks`.
  enum class Way : std::uint8_t { refused, converted, buffer, dlpack, exchange, cupy, own, local };

  nb::object type;
  Way way = Way::refused;
  bool isArray = false;  ///< It is never a value, even with no axes.
  /// For `converted`, it gives what to read instead. Else it gives the framework's current stream
  /// on a CUDA device, or is None.
  nb::object function;
  const dlpack::Exchange* exchange = nullptr;

  /// Null for None and Python's own numbers.
  static const TypeTraits* of(nb::handle object);
  /// The stream on which this type's framework now queues its work on `device`, if it has one.
  [[nodiscard]] std::shared_ptr<StreamInUse> currentStream(DeviceInUse& device) const;
};

/// What a launch must do for the memory of an argument.
struct ReadArgument {
  nb::object owner;  ///< What to keep alive, if anything.
  /// Whether the array's library would use the memory without waiting for any stream.
  bool hasNoStream = false;
};

/// Reads the arguments of one launch.
class ArgumentReader {
 public:
  ArgumentReader(const DeviceInUse& device, StreamInUse& stream, bool isStreamPassed,
                 Leniency leniency)
      : device_(device), stream_(stream), isStreamPassed_(isStreamPassed), leniency_(leniency) {}

  /// Sets `given`. An object that cannot be passed is not thrown for, but marked as refused.
  ReadArgument read(nb::handle object, const TypeTraits* traits, Given& given) const;

 private:
  ReadArgument readBuffer(nb::handle object, const TypeTraits& traits, Given& given) const;
  ReadArgument readCapsule(nb::handle object, const TypeTraits& traits, Given& given) const;
  ReadArgument readExchanged(nb::handle object, const dlpack::Exchange& api, Given& given) const;
  void readTensor(const dlpack::Tensor& tensor, Given& given) const;
  void readCupy(nb::handle object, Given& given) const;
  void setMemory(Given& given, void* start, std::size_t bytes, bool isContiguous,
                 dlpack::Place place, int deviceIndex) const;

  const DeviceInUse& device_;
  StreamInUse& stream_;
  bool isStreamPassed_;
  Leniency leniency_;
};

}  // namespace kiln::python
