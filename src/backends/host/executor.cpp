#include "backends/host/executor.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "support/environment.hpp"
#include "support/limits.hpp"
#include "support/process_life.hpp"
#include "support/text.hpp"

namespace kiln::detail::host {
namespace {

long long teamSize() {
  static const auto size = static_cast<long long>(std::clamp<std::uint64_t>(
      parseUnsigned(environment("OMP_NUM_THREADS")).value_or(usableCores()), 1, 4096));
  return size;
}

/// One launch, cut into a run of blocks for each thread. A thread gets the same run from launch to
/// launch, so its cache stays useful.
class Grid {
 public:
  Grid(kiln_host::Entry entry, const kiln_host::Launch& launch)
      : entry_(entry),
        launch_(launch),
        blocks_(1LL * launch.grid[0] * launch.grid[1] * launch.grid[2]) {}

  Status run() {
    const long long parts = std::min(blocks_, teamSize());
    // OpenMP orders the threads already. The counter says so in a way that a thread sanitizer sees.
    parts_.store(parts, std::memory_order_release);
    parts == 1 ? runPart(0) : runOnTeam(this, parts, teamSize());
    static_cast<void>(done_.load(std::memory_order_acquire));
    if (failure_.ok()) return {};
    return attempt([&] {
             throw Error(ErrorCode::deviceFailure, "a host kernel threw: " + failure_.message());
           })
        .status();
  }

 private:
  [[gnu::no_sanitize_thread]] static void runOnTeam(Grid* grid, long long parts,
                                                    long long threads) {
#pragma omp parallel for schedule(static, 1) num_threads(threads)
    for (long long part = 0; part < parts; ++part) grid->runPart(part);
  }

  void runPart(long long part) {
    const long long parts = parts_.load(std::memory_order_acquire);
    const auto start = [&](long long n) {
      return blocks_ / parts * n + std::min(n, blocks_ % parts);
    };
    const Status status = attempt([&] { entry_(&launch_, start(part), start(part + 1)); }).status();
    if (!status.ok() && !failed_.exchange(true)) failure_ = status;
    done_.fetch_add(1, std::memory_order_release);
  }

  kiln_host::Entry entry_;
  const kiln_host::Launch& launch_;
  long long blocks_;
  std::atomic<long long> parts_ = 0;
  std::atomic<long long> done_ = 0;
  std::atomic<bool> failed_ = false;
  Status failure_;
};

std::size_t sizeOf(const Argument& arg) {
  return arg.kind == Argument::Kind::value ? arg.memory.bytes : sizeof(void*);
}

// A type's alignment divides its size.
std::size_t alignFor(std::size_t offset, std::size_t size) {
  const std::size_t alignment = std::size_t{1} << std::countr_zero(size | 64U);
  return (offset + alignment - 1) / alignment * alignment;
}

}  // namespace

Executor::Batch::Batch() : values(512) {
  commands.reserve(256);
  offsets.reserve(2048);
}

bool Executor::Batch::hasRoom(std::size_t arguments, std::size_t bytes) const {
  return commands.empty() || (commands.size() < commands.capacity() &&
                              offsets.size() + arguments <= offsets.capacity() &&
                              used + bytes <= values.size() * sizeof(Line));
}

Executor::~Executor() {
  std::unique_lock lock(shared_->mutex);
  shared_->closed = true;
  shared_->work.notify_one();
  if (shared_->thread == std::this_thread::get_id()) return;
  shared_->waitFor(lock, shared_->queued);
}

std::unique_lock<std::mutex> Executor::lockWithRoom(std::size_t arguments, std::size_t bytes) {
  std::unique_lock lock(shared_->mutex);
  if (!shared_->started) {
    startThread([shared = shared_] { shared->serve(); });
    shared_->started = true;
  }
  // A full queue holds the caller back, but not for good: the work may be waiting for the caller.
  if (const auto fits = [&] { return shared_->waiting.hasRoom(arguments, bytes); }; !fits()) {
    shared_->progress.wait_for(lock, std::chrono::milliseconds(100), fits);
  }
  return lock;
}

void Executor::launch(kiln_host::Entry entry, const LaunchShape& shape,
                      std::span<const Argument> args) {
  std::size_t most = sizeof(Line);
  for (const Argument& arg : args) most += 2 * sizeOf(arg);
  const auto lock = lockWithRoom(args.size(), most);
  Batch& batch = shared_->waiting;
  if (batch.used + most > batch.values.size() * sizeof(Line))
    batch.values.resize(2 * (batch.used + most) / sizeof(Line));

  const std::size_t first = batch.offsets.size();
  for (const Argument& arg : args) {
    const void* address = arg.memory.address();
    const std::size_t offset = alignFor(batch.used, sizeOf(arg));
    std::memcpy(reinterpret_cast<std::byte*>(batch.values.data()) + offset,
                arg.kind == Argument::Kind::value ? arg.value : &address, sizeOf(arg));
    batch.offsets.push_back(offset);
    batch.used = offset + sizeOf(arg);
  }
  const auto narrow = [](std::uint32_t size) { return static_cast<int>(size); };
  const kiln_host::Launch launch{
      {narrow(shape.grid.x), narrow(shape.grid.y), narrow(shape.grid.z)},
      {narrow(shape.block.x), narrow(shape.block.y), narrow(shape.block.z)},
      nullptr};
  batch.commands.push_back({entry, launch, first, args.size(), nullptr});
  ++shared_->queued;
  shared_->work.notify_one();
}

void Executor::run(std::function<void(const Status&)> task) {
  const auto lock = lockWithRoom(0, 0);
  shared_->waiting.commands.emplace_back().task = std::move(task);
  ++shared_->queued;
  shared_->work.notify_one();
}

bool Executor::isIdle() {
  const std::lock_guard lock(shared_->mutex);
  return shared_->finished == shared_->queued;
}

Status Executor::drain() {
  std::unique_lock lock(shared_->mutex);
  if (shared_->thread == std::this_thread::get_id()) {
    throw Error(ErrorCode::invalidArgument, "a callback cannot wait for its own stream");
  }
  shared_->waitFor(lock, shared_->queued);
  return std::exchange(shared_->failure, {});
}

void Executor::Shared::waitFor(std::unique_lock<std::mutex>& lock, std::uint64_t count) {
  while (finished < count) {
    wakeAt = std::min(wakeAt, count);
    progress.wait(lock);
  }
}

void Executor::Shared::serve() {
  Batch running;
  std::array<const void*, limits::arguments> pointers{};
  std::unique_lock lock(mutex);
  thread = std::this_thread::get_id();
  for (;;) {
    work.wait(lock, [&] { return closed || !waiting.commands.empty(); });
    if (waiting.commands.empty()) return;
    std::swap(running, waiting);
    progress.notify_all();
    for (Command& command : running.commands) {
      const Status soFar = failure;
      lock.unlock();
      Status status;
      if (command.task) {
        status = attempt([&] { std::exchange(command.task, nullptr)(soFar); }).status();
      } else {
        for (std::size_t i = 0; i < command.arguments; ++i) {
          pointers[i] = reinterpret_cast<const std::byte*>(running.values.data()) +
                        running.offsets[command.firstArgument + i];
        }
        command.launch.args = pointers.data();
        status = Grid(command.entry, command.launch).run();
      }
      lock.lock();
      if (failure.ok()) failure = std::move(status);
      // A thread that is woken for nothing takes a core from the next launch.
      if (++finished < wakeAt) continue;
      wakeAt = std::numeric_limits<std::uint64_t>::max();
      progress.notify_all();
    }
    running.commands.clear();
    running.offsets.clear();
    running.used = 0;
  }
}

}  // namespace kiln::detail::host
