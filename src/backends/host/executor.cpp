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

Status runPart(kiln_host::Entry entry, const kiln_host::Launch& launch, long long first,
               long long end) {
  return attempt([&] { entry(&launch, first, end); }).status();
}

// Each thread gets one run of blocks, the same from launch to launch, so its cache stays useful.
// The thread sanitizer cannot see OpenMP's own synchronisation.
[[gnu::no_sanitize_thread]] Status runGrid(kiln_host::Entry entry,
                                           const kiln_host::Launch& launch) {
  const long long blocks = 1LL * launch.grid[0] * launch.grid[1] * launch.grid[2];
  const long long parts = std::min(blocks, teamSize());
  if (parts == 1) return runPart(entry, launch, 0, blocks);
  Status failure;
#pragma omp parallel for schedule(static, 1) num_threads(teamSize())
  for (long long part = 0; part < parts; ++part) {
    const auto start = [&](long long n) {
      return blocks / parts * n + std::min(n, blocks % parts);
    };
    if (Status status = runPart(entry, launch, start(part), start(part + 1)); !status.ok()) {
#pragma omp critical(kiln_host_failure)
      failure = std::move(status);
    }
  }
  return failure;
}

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
  shared_->progress.wait(lock, [&] { return shared_->finished == shared_->queued; });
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
  shared_->progress.wait(lock, [&, upTo = shared_->queued] { return shared_->finished >= upTo; });
  return std::exchange(shared_->failure, {});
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
        status = runGrid(command.entry, command.launch);
        // The exception's type may live in the kernel's library, which can be unloaded.
        if (!status.ok()) {
          status = Status(std::make_exception_ptr(
              Error(ErrorCode::deviceFailure, "a host kernel threw: " + status.message())));
        }
      }
      lock.lock();
      if (failure.ok()) failure = std::move(status);
      ++finished;
      progress.notify_all();
    }
    running.commands.clear();
    running.offsets.clear();
    running.used = 0;
  }
}

}  // namespace kiln::detail::host
