#include "compile/worker.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>

#include "compile/protocol.hpp"
#include "support/environment.hpp"
#include "support/fail.hpp"
#include "support/temp_dir.hpp"
#include "support/text.hpp"

namespace kiln::detail {

std::string findWorkerProgram(const std::string& setting) {
  if (!setting.empty()) {
    if (std::string path = findProgram(setting); !path.empty()) return path;
    fail(ErrorCode::unavailable, "KILN_WORKER names {}, which cannot be run", setting);
  }
  if (std::string path = findHelperFile("kiln-worker"); !path.empty()) return path;
  fail(ErrorCode::unavailable, "there is no kiln-worker in {}/kiln; set KILN_WORKER",
       parentOf(ownBinary()));
}

Worker::Worker(const std::string& program, const Watchdog& watchdog)
    : output_(memfd_create("kiln-worker-output", MFD_CLOEXEC)) {
  std::array<int, 2> ends{};
  if (!output_ || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail(ErrorCode::unavailable, "cannot make a socket for {}", program);
  }
  socket_ = Fd(ends[0]);
  process_.emplace(Command{{program, "--serve"}, wholeEnvironment(), {}, true}, output_,
                   Fd(ends[1]));

  const Deadline deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  const auto hello =
      protocol::receive(socket_, awaiter([&] {
                          watchdog();
                          if (std::chrono::steady_clock::now() > deadline) {
                            fail(ErrorCode::unavailable, "{} does not answer", program);
                          }
                        }));
  std::string_view scratch = hello ? std::string_view(*hello) : "";
  if (!consume(scratch, protocol::greeting())) {
    const auto [end, output] = autopsy();
    fail(ErrorCode::unavailable, "{} is not the worker of this Kiln, or cannot run ({}) {}",
         program, end, trim(output));
  }
  scratch_ = scratch;
}

Worker::~Worker() {
  process_.reset();
  if (!scratch_.empty()) removeTree(scratch_);
}

std::function<void(short)> Worker::awaiter(const Watchdog& watchdog) const {
  return [this, watchdog](short events) {
    pollfd request{socket_.get(), events, 0};
    while (poll(&request, 1, 50) <= 0) {
      watchdog();
      // A fork of the host may hold the worker's end open, and then its death closes nothing.
      if (process_->hasEnded()) shutdown(socket_.get(), SHUT_RDWR);
    }
  };
}

std::optional<std::string> Worker::call(std::string_view request, const Watchdog& watchdog) {
  const auto await = awaiter(watchdog);
  if (!protocol::send(socket_, request, await)) return std::nullopt;
  return protocol::receive(socket_, await);
}

std::pair<std::string, std::string> Worker::autopsy() {
  constexpr std::uint64_t tail = 4096;
  process_->kill();
  std::string end = process_->wait().value_or("it ended");
  const auto size = static_cast<std::uint64_t>(statusOf(output_, "a worker's output").st_size);
  return {std::move(end), readAt(output_, size - std::min(size, tail), tail, "a worker's output")};
}

}  // namespace kiln::detail
