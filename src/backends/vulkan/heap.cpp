#include "backends/vulkan/heap.hpp"

#include <algorithm>

#include "support/fail.hpp"
#include "support/limits.hpp"

namespace kiln::detail::vulkan {
namespace {

constexpr std::uint64_t blockBytes = 64 * limits::mebibyte;
constexpr std::uint64_t pieceAlignment = 256;

class Piece final : public backend::Memory {
 public:
  Piece(std::shared_ptr<Heap> heap, std::uint64_t address)
      : heap_(std::move(heap)),
        address_(reinterpret_cast<void*>(address)) {}  // NOLINT(performance-no-int-to-ptr)
  ~Piece() override {
    if (heap_) heap_->free(address_);
  }
  [[nodiscard]] NativeHandle native() const override { return address_; }
  void release() override { heap_.reset(); }

 private:
  std::shared_ptr<Heap> heap_;
  void* address_;
};

std::uint32_t chooseMemoryType(const VkPhysicalDeviceMemoryProperties& memory,
                               std::uint32_t allowed, Heap::Kind kind) {
  constexpr VkMemoryPropertyFlags mappable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  // A driver lists its best types first.
  for (const VkMemoryPropertyFlags wanted :
       kind == Heap::Kind::pinned
           ? std::array{mappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, mappable}
           : std::array<VkMemoryPropertyFlags, 2>{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0}) {
    for (std::uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
      if ((allowed >> i & 1U) != 0 && (memory.memoryTypes[i].propertyFlags & wanted) == wanted)
        return i;
    }
  }
  fail(ErrorCode::deviceFailure, "the device has no memory for buffers");
}

}  // namespace

Heap::Block::Block(const SharedDevice& device, Kind kind, std::uint64_t bytes)
    : memory(device), buffer(device), size(bytes) {
  const Api& api = device->api;
  if (bytes > device->physical.largestAllocation) {
    fail(ErrorCode::outOfMemory, "the driver's largest allocation is {} bytes",
         device->physical.largestAllocation);
  }
  auto wanted = blank<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  wanted.size = bytes;
  wanted.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (kind == Kind::device)
    wanted.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  KILN_VK(api, vkCreateBuffer, device->handle, &wanted, nullptr, buffer.out());

  VkMemoryRequirements needs{};
  api.vkGetBufferMemoryRequirements(device->handle, buffer.get(), &needs);
  auto flags = blank<VkMemoryAllocateFlagsInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
  flags.flags = kind == Kind::device ? VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT : 0;
  const VkMemoryAllocateInfo allocation{
      VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
      chooseMemoryType(device->physical.memory, needs.memoryTypeBits, kind)};
  KILN_VK(api, vkAllocateMemory, device->handle, &allocation, nullptr, memory.out());
  KILN_VK(api, vkBindBufferMemory, device->handle, buffer.get(), memory.get(), 0);

  if (kind == Kind::device) {
    const VkBufferDeviceAddressInfo which{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                          buffer.get()};
    start = api.vkGetBufferDeviceAddress(device->handle, &which);
  } else {
    void* mapped = nullptr;
    KILN_VK(api, vkMapMemory, device->handle, memory.get(), 0, VK_WHOLE_SIZE, 0, &mapped);
    start = reinterpret_cast<std::uintptr_t>(mapped);
  }
}

std::optional<std::uint64_t> Heap::Block::take(std::uint64_t bytes) {
  if (size - used < bytes) return std::nullopt;
  // After the last piece, which needs no search, and else in the first gap.
  std::uint64_t at = pieces.empty() ? start : pieces.rbegin()->first + pieces.rbegin()->second;
  if (start + size - at < bytes) {
    at = start;
    auto next = pieces.begin();
    for (; next != pieces.end() && next->first - at < bytes; ++next)
      at = next->first + next->second;
    if (next == pieces.end()) return std::nullopt;
  }
  pieces[at] = bytes;
  used += bytes;
  return at;
}

std::unique_ptr<backend::Memory> Heap::allocate(std::size_t bytes) {
  const std::uint64_t rounded = (bytes + pieceAlignment - 1) / pieceAlignment * pieceAlignment;
  Lock lock(mutex_);
  for (const auto& [start, block] : blocks_) {
    if (const auto address = block->take(rounded))
      return std::make_unique<Piece>(shared_from_this(), *address);
  }
  // Pinning takes time, so a program's first copy gets a small block.
  const std::uint64_t usual =
      blocks_.empty() && kind_ == Kind::pinned ? blockBytes / 16 : blockBytes;
  lock.unlock();
  auto block = std::make_unique<Block>(device_, kind_, rounded > usual / 2 ? rounded : usual);
  const std::uint64_t address = block->take(rounded).value();
  lock.lock();
  blocks_[address] = std::move(block);
  return std::make_unique<Piece>(shared_from_this(), address);
}

Heap::Blocks::iterator Heap::blockOf(const void* address, std::size_t bytes) {
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  auto found = blocks_.upper_bound(at);
  if (found == blocks_.begin()) return blocks_.end();
  const Block& block = *(--found)->second;
  return at - block.start < block.size && bytes <= block.size - (at - block.start) ? found
                                                                                   : blocks_.end();
}

std::optional<Heap::Place> Heap::find(const void* address, std::size_t bytes) {
  const Lock lock(mutex_);
  const auto found = blockOf(address, bytes);
  if (found == blocks_.end()) return std::nullopt;
  return Place{found->second->buffer.get(),
               reinterpret_cast<std::uintptr_t>(address) - found->first};
}

std::unique_ptr<backend::Memory> Heap::adopt(void* address, std::size_t bytes) {
  if (!find(address, bytes))
    fail(ErrorCode::invalidArgument,
         "the {} bytes at {} are not memory that Kiln allocated on this device", bytes, address);
  return std::make_unique<Piece>(shared_from_this(), reinterpret_cast<std::uintptr_t>(address));
}

void Heap::free(const void* address) noexcept {
  Blocks::node_type emptied;  // Destroyed after the lock is released.
  const Lock lock(mutex_);
  const auto found = blockOf(address, 0);
  if (found == blocks_.end()) return;
  Block& block = *found->second;
  if (const auto piece = block.pieces.extract(reinterpret_cast<std::uintptr_t>(address)))
    block.used -= piece.mapped();
  if (block.used == 0 && (blocks_.size() > 1 || block.size > blockBytes))
    emptied = blocks_.extract(found);
}

}  // namespace kiln::detail::vulkan
