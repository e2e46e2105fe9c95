#include "cache/remote/link.hpp"

#include <future>
#include <kiln/status.hpp>

#include "support/fail.hpp"
#include "support/limits.hpp"

namespace kiln::detail {
namespace {

constexpr std::chrono::minutes restAfterFault{1};
constexpr std::size_t mostBacklogBytes = 256 * limits::mebibyte;

}  // namespace

Link::Link(const Config& config, Log& log)
    : url_("KILN_REMOTE", config.remote),
      timeout_(config.remoteTimeout),
      transport_(url_.scheme == RemoteUrl::Scheme::redis ? makeRedisTransport(url_, config)
                                                         : makeHttpTransport(url_, config)),
      log_(&log) {}

bool Link::isOpen(Use use) const noexcept {
  return std::chrono::steady_clock::now() >= closedUntil_[static_cast<std::size_t>(use)].load() &&
         !isExiting();
}

void Link::trip(Use use, std::string_view reason, const char* topic) noexcept {
  const auto until = std::chrono::steady_clock::now() + restAfterFault;
  closedUntil_[static_cast<std::size_t>(Use::write)] = until;
  closedUntil_[static_cast<std::size_t>(use)] = until;
  quietly([&] {
    const Lock lock(logMutex_);
    if (log_ == nullptr || isExiting()) return;
    log_->warnOnce(topic, "KILN_REMOTE: {} is not {} for a minute: {}", name(),
                   use == Use::read ? "used" : "written to", reason);
  });
}

void Link::detach() {
  closedUntil_[static_cast<std::size_t>(Use::write)] = std::chrono::steady_clock::time_point::max();
  const Lock lock(logMutex_);
  log_ = nullptr;
}

bool Link::call(Use use, Request request) {
  if (!isOpen(use)) return false;
  const auto promise = std::make_shared<std::promise<Status>>();
  std::future<Status> outcome = promise->get_future();
  if (!quietly([&] {
        calls_.submit([self = shared_from_this(), promise, request = std::move(request)] {
          promise->set_value(attempt([&] { request(*self->transport_); }).status());
        });
      })) {
    return false;
  }
  if (outcome.wait_for(timeout_) != std::future_status::ready) {
    trip(Use::read,
         fmt::format("it gave no answer within {} ms (KILN_REMOTE_TIMEOUT)", timeout_.count()));
    return false;
  }
  const Status status = outcome.get();
  if (!status) trip(use, status.message());
  return status.ok();
}

void Link::post(std::size_t bytes, Request request, bool evenIfClosed) {
  if (!evenIfClosed && !isOpen(Use::write)) return;
  Backlog& backlog = backlog_.get();
  // Gives its share of the backlog back when the task has run, or is dropped.
  const auto settle = [self = shared_from_this(), bytes](Backlog* owed) {
    const std::lock_guard lock(owed->mutex);
    owed->bytes -= bytes;
    if (--owed->requests == 0) owed->grace.reset();
  };
  {
    const std::lock_guard lock(backlog.mutex);
    if (backlog.bytes > mostBacklogBytes) return;
    backlog.bytes += bytes;
    ++backlog.requests;
    if (!backlog.grace) backlog.grace.emplace(timeout_);
  }
  quietly([&] {
    posts_.submit([this, share = std::shared_ptr<Backlog>(&backlog, settle), evenIfClosed,
                   request = std::move(request)] {
      if (!evenIfClosed && !isOpen(Use::write)) return;
      if (const auto done = attempt([&] { request(*transport_); }); !done)
        trip(Use::write, done.status().message());
    });
  });
}

void Link::flush() {
  Backlog& backlog = backlog_.get();
  std::unique_lock lock(backlog.mutex);
  if (!backlog.grace || isExiting()) return;  // Each way out waits only once.
  lock.unlock();
  if (posts_.drain(timeout_)) return;
  trip(Use::write,
       fmt::format("its uploads did not end within {} ms (KILN_REMOTE_TIMEOUT)", timeout_.count()));
  lock.lock();
  backlog.grace.reset();
}

}  // namespace kiln::detail
