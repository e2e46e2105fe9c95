#pragma once

#include "backends/vulkan/heap.hpp"

namespace kiln::detail::vulkan {

/// A device with its memory, which all Engines share.
struct Gpu {
  explicit Gpu(const PhysicalDevice& physical);

  SharedDevice device;
  std::shared_ptr<Heap> memory = std::make_shared<Heap>(device, Heap::Kind::device);
  std::shared_ptr<Heap> pinned = std::make_shared<Heap>(device, Heap::Kind::pinned);
  /// The bytes 0 to 255, from which the edges of a fill are copied: Vulkan fills only whole words.
  std::unique_ptr<backend::Memory> everyByte = pinned->allocate(256);
};

std::unique_ptr<backend::Stream> makeStream(std::shared_ptr<const Gpu> gpu);

}  // namespace kiln::detail::vulkan
