#pragma once

/// @file
/// Shares arrays with other libraries through DLPack, version 1, on every backend but Vulkan.

#include <kiln/array/array.hpp>
#include <memory>

struct DLManagedTensorVersioned;

namespace kiln::array {

/// Calls a tensor's own deleter.
struct KILN_API DLPackDeleter {
  /// Calls `tensor->deleter`.
  void operator()(DLManagedTensorVersioned* tensor) const noexcept;
};

/// A tensor of `<dlpack/dlpack.h>`. To hand it to another library, `release()` it.
using DLPackTensor = std::unique_ptr<DLManagedTensorVersioned, DLPackDeleter>;

/// A tensor that shares the memory of `array` and keeps it alive. It waits until `array` is
/// computed, so any stream may use the tensor.
[[nodiscard]] KILN_API DLPackTensor toDLPack(const Array& array);

/// An array on `stream` over the memory of `tensor`, with no copy. Work that writes the tensor must
/// be finished, or queued on `stream`. Kiln deletes it as Device::adopt drops an owner. Throws if
/// it is on another device, or has a type that arrays lack.
[[nodiscard]] KILN_API Array fromDLPack(const Stream& stream, DLPackTensor tensor);

}  // namespace kiln::array
