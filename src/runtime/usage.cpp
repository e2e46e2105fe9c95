#include "runtime/usage.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace kiln::detail {

PinnedBlock::~PinnedBlock() {
  if (memory) quietly([&] { context->pool.retire(std::shared_ptr<void>(std::move(memory))); });
}

void PinnedBlock::unregister() noexcept {
  unregistered = true;
  if (context->canCleanUp()) quietly([&] { context->queues.fence(users.mask()).sync(); });
  memory.reset();
}

Queue*& recordingQueue() noexcept {
  thread_local Queue* queue = nullptr;
  return queue;
}

void Recording::requireOpen() const {
  if (ended) fail(ErrorCode::invalidArgument, "a graph's stream is used after its recording ended");
}

void noteUse(Queue& queue, const DevPtr& memory, std::string_view what) {
  if (queue.recording) queue.recording->requireOpen();
  if (memory.allocation == nullptr) return;
  queue.context.requireSame(*memory.allocation->context, what);
  memory.allocation->useOn(queue);
  if (!queue.recording) return;
  queue.recording->owners.insert(memory.allocation->owner.lock());
  queue.recording->allocations.insert(memory.allocation);
}

void noteUse(Queue& queue, PinnedBlock& memory) {
  queue.context.requireSame(*memory.context, "the pinned memory");
  memory.users.add(queue.bit);
  if (queue.recording) queue.recording->pinned.insert(memory.shared_from_this());
}

void checkCopy(const DevPtr& from, const DevPtr& to, std::size_t elementSize) {
  if (from.bytes != to.bytes) {
    fail(ErrorCode::invalidArgument,
         "cannot copy {} elements to {} elements: take a span of the longer one",
         from.bytes / elementSize, to.bytes / elementSize);
  }
  if (from.handle == to.handle && from.offset < to.offset + to.bytes &&
      to.offset < from.offset + from.bytes) {
    fail(ErrorCode::invalidArgument, "the two ends of a copy overlap");
  }
}

void fill(backend::Stream& stream, const DevPtr& to, std::span<const std::byte> pattern) {
  // The shortest unit that repeats is the likeliest to be native: most patterns are all zeros.
  while (pattern.size() % 2 == 0 &&
         std::ranges::equal(pattern.first(pattern.size() / 2), pattern.last(pattern.size() / 2))) {
    pattern = pattern.first(pattern.size() / 2);
  }
  if (stream.fill(to, pattern)) return;

  const auto part = [&](std::size_t offset, std::size_t bytes) {
    return DevPtr{to.handle, to.offset + offset, bytes, nullptr};
  };
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (!stream.fill(part(i, 1), pattern.subspan(i, 1))) {
      throw Unsupported(ErrorCode::notSupported, "filling is not supported");
    }
  }
  for (std::size_t done = pattern.size(); done < to.bytes; done *= 2) {
    const std::size_t bytes = std::min(done, to.bytes - done);
    stream.copy(part(0, bytes), part(done, bytes));
  }
}

}  // namespace kiln::detail
