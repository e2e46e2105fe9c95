#include "backends/vulkan/batcher.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace kiln::detail::vulkan {
namespace {

constexpr const char* exitingMessage = "the process is exiting, and the Vulkan driver may be gone";

constexpr VkPipelineStageFlags deviceStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags deviceWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;

// A kernel may reach any memory through an address, so a barrier covers all of it.
void addBarrier(const Api& api, VkCommandBuffer commands, VkPipelineStageFlags stages,
                VkAccessFlags access) {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, deviceWrites, access};
  api.vkCmdPipelineBarrier(commands, deviceStages, stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace

Batcher::Batcher(const SharedDevice& device)
    : device_(device),
      queue_(device->nextQueue()),
      timeline_(std::make_shared<Timeline>(device)),
      pool_(device) {
  const VkCommandPoolCreateInfo wanted{
      VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
      VK_COMMAND_POOL_CREATE_TRANSIENT_BIT | VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
      device->physical.family};
  KILN_VK(device->api, vkCreateCommandPool, device->handle, &wanted, nullptr, pool_.out());
}

void Batcher::reclaim() {
  while (!running_.empty() && timeline_->isDone(running_.front().number)) {
    Batch& batch = running_.front();
    batch.commands = 0;
    batch.after.clear();
    batch.kept.clear();
    free_.splice(free_.begin(), running_, running_.begin());
  }
}

Batcher::Batch& Batcher::open(std::unique_lock<std::mutex>& lock) {
  while (open_.empty()) {
    reclaim();
    // A host that is far ahead waits for the device, but never for a task, which may be waiting for
    // it.
    if (free_.empty() && waiting_.empty()) {
      const std::uint64_t oldest = running_.front().number;
      lock.unlock();
      timeline_->awaitDone(oldest);
      lock.lock();
      continue;
    }
    if (free_.empty()) free_.emplace_back();
    wake();
    open_.splice(open_.end(), free_, free_.begin());
  }
  return open_.front();
}

VkCommandBuffer Batcher::beginCommand(std::unique_lock<std::mutex>& lock,
                                      std::shared_ptr<const void> keep) {
  if (isExiting()) fail(ErrorCode::unavailable, exitingMessage);
  const Api& api = device_->api;
  Batch& batch = open(lock);
  if (batch.buffer == nullptr) {
    const VkCommandBufferAllocateInfo wanted{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             nullptr, pool_.get(), VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                             1};
    KILN_VK(api, vkAllocateCommandBuffers, device_->handle, &wanted, &batch.buffer);
  }
  if (keep) batch.kept.push_back(std::move(keep));
  if (batch.commands == 0) {
    const VkCommandBufferBeginInfo once{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                        VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, nullptr};
    KILN_VK(api, vkBeginCommandBuffer, batch.buffer, &once);
  }
  addBarrier(api, batch.buffer, deviceStages,
             deviceWrites | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT);
  return batch.buffer;
}

void Batcher::close(std::unique_lock<std::mutex>& /*held*/) {
  if (open_.empty()) return;
  Batch& batch = open_.front();
  batch.number = ++closed_;
  if (batch.commands != 0) {
    addBarrier(device_->api, batch.buffer, VK_PIPELINE_STAGE_HOST_BIT,
               VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
    const Status ended =
        attempt([&] { KILN_VK(device_->api, vkEndCommandBuffer, batch.buffer); }).status();
    if (!ended) timeline_->markSubmitted(batch.number, ended);
  }
  const auto isSubmitted = [](const Point& point) {
    return point.timeline->isSubmitted(point.batch);
  };
  const bool canGo =
      waiting_.empty() && !batch.task && std::ranges::all_of(batch.after, isSubmitted);
  if (canGo)
    submit(batch);
  else
    isExiting() ? abandon() : wake();
  Batches& next = canGo ? running_ : waiting_;
  next.splice(next.end(), open_);
}

void Batcher::submit(const Batch& batch) {
  const auto submitted = attempt([&] {
    timeline_->awaitSubmitted(batch.number - 1);  // It throws an earlier failure.
    std::vector<VkSemaphore> semaphores;
    std::vector<std::uint64_t> values;
    for (const Point& point : batch.after) {
      point.timeline->awaitSubmitted(point.batch);
      semaphores.push_back(point.timeline->semaphore());
      values.push_back(point.batch);
    }
    const auto count = static_cast<std::uint32_t>(values.size());
    const std::vector<VkPipelineStageFlags> stages(count, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    VkSemaphore own = timeline_->semaphore();
    const VkTimelineSemaphoreSubmitInfo numbers{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                                nullptr,
                                                count,
                                                values.data(),
                                                1,
                                                &batch.number};
    const VkSubmitInfo work{VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            &numbers,
                            count,
                            semaphores.data(),
                            stages.data(),
                            batch.commands != 0 ? 1U : 0U,
                            &batch.buffer,
                            1,
                            &own};
    const std::lock_guard lock(queue_.mutex);
    KILN_VK(device_->api, vkQueueSubmit, queue_.handle, 1, &work, nullptr);
  });
  timeline_->markSubmitted(batch.number, submitted.status());
}

void Batcher::abandon() {
  timeline_->markSubmitted(
      closed_, Status(std::make_exception_ptr(Error(ErrorCode::unavailable, exitingMessage))));
}

void Batcher::wake() {
  if (!started_) startThread([self = shared_from_this()] { self->serve(); });
  started_ = true;
  work_.notify_one();
}

void Batcher::serve() {
  std::unique_lock lock(mutex_);
  thread_ = std::this_thread::get_id();
  for (;;) {
    work_.wait(lock, [&] { return stopped_ || !waiting_.empty() || !open_.empty(); });
    const ExitDelay delay;
    if (isExiting() && !waiting_.empty()) abandon();
    if (isExiting() || (waiting_.empty() && open_.empty())) return;
    Batch* batch = waiting_.empty() ? nullptr : &waiting_.front();
    const std::uint64_t before = batch != nullptr ? batch->number - 1 : closed_;
    lock.unlock();
    const Status soFar = batch == nullptr || batch->task
                             ? attempt([&] { timeline_->awaitDone(before); }).status()
                             : Status();
    if (batch != nullptr && batch->task) std::exchange(batch->task, nullptr)(soFar);
    if (batch != nullptr) submit(*batch);
    lock.lock();
    if (batch != nullptr)
      running_.splice(running_.end(), waiting_, waiting_.begin());
    else if (closed_ == before)
      close(lock);
  }
}

void Batcher::addTask(Task task) {
  std::unique_lock lock(mutex_);
  // Another thread may open a batch while this one waits for a free one.
  do close(lock);
  while (open(lock).commands != 0 || !open_.front().after.empty());
  open_.front().task = std::move(task);
  close(lock);
}

void Batcher::waitFor(const Point& point) {
  if (point.timeline == timeline_ || point.timeline->isDone(point.batch)) return;
  std::unique_lock lock(mutex_);
  while (open(lock).commands != 0) close(lock);
  open_.front().after.push_back(point);
}

Point Batcher::end() {
  std::unique_lock lock(mutex_);
  close(lock);
  return {timeline_, closed_};
}

bool Batcher::isIdle() {
  const std::lock_guard lock(mutex_);
  return open_.empty() && timeline_->isDone(closed_);
}

void Batcher::drain() {
  std::unique_lock lock(mutex_);
  if (thread_ == std::this_thread::get_id())
    fail(ErrorCode::invalidArgument, "a callback cannot wait for its own stream");
  close(lock);
  const std::uint64_t last = closed_;
  lock.unlock();
  timeline_->awaitDone(last);
}

void Batcher::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  work_.notify_one();
}

}  // namespace kiln::detail::vulkan
