#pragma once

#include <kiln/backend/device.hpp>
#include <map>

#include "backends/vulkan/logical_device.hpp"

namespace kiln::detail::vulkan {

/// Memory of one kind. Drivers cap the number of allocations, so small pieces share large blocks. A
/// piece is known by its address: on the device, or for pinned memory, on the host.
class Heap : public std::enable_shared_from_this<Heap> {
 public:
  enum class Kind { device, pinned };
  /// Where a command finds some memory.
  struct Place {
    VkBuffer buffer;
    VkDeviceSize offset;
  };

  Heap(SharedDevice device, Kind kind) : device_(std::move(device)), kind_(kind) {}

  /// Throws `outOfMemory`.
  std::unique_ptr<backend::Memory> allocate(std::size_t bytes);
  /// Takes back the piece at `address`, which was released. Throws unless `bytes` from there are in
  /// a block.
  std::unique_ptr<backend::Memory> adopt(void* address, std::size_t bytes);
  /// Nothing unless all `bytes` from `address` on are in one of its blocks.
  std::optional<Place> find(const void* address, std::size_t bytes);
  /// Does nothing unless a piece starts at `address`.
  void free(const void* address) noexcept;

 private:
  struct Block {
    Block(const SharedDevice& device, Kind kind, std::uint64_t bytes);

    Owned<VkDeviceMemory, &Api::vkFreeMemory> memory;
    Owned<VkBuffer, &Api::vkDestroyBuffer> buffer;
    std::uint64_t start = 0;
    std::uint64_t size;
    std::map<std::uint64_t, std::uint64_t> pieces;  // The size of each, by its address.
    std::uint64_t used = 0;

    std::optional<std::uint64_t> take(std::uint64_t bytes);
  };
  using Blocks = std::map<std::uint64_t, std::unique_ptr<Block>>;
  Blocks::iterator blockOf(const void* address, std::size_t bytes);

  SharedDevice device_;
  Kind kind_;
  Mutex mutex_;
  Blocks blocks_;  // By their starts.
};

}  // namespace kiln::detail::vulkan
