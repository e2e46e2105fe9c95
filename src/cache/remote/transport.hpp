#pragma once

#include <chrono>
#include <kiln/config.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/process_life.hpp"
#include "support/url.hpp"

namespace kiln::detail {

/// A server that keeps named objects. Its library is opened by its first call. Calls block, and may
/// raise SIGPIPE, so they belong on Kiln's own threads. A failure throws, and holds no secret.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  virtual std::optional<std::string> get(const std::string& name) = 0;
  virtual void put(const std::string& name, const std::string& bytes) = 0;

  /// Whether the server has the next three calls.
  [[nodiscard]] virtual bool hasLeases() const { return false; }
  /// Makes `name` for `life`, unless it exists. Returns whether it did.
  virtual bool claim(const std::string& /*name*/, const std::string& /*holder*/,
                     std::chrono::milliseconds /*life*/) {
    return true;
  }
  virtual void extend(const std::string& /*name*/, std::chrono::milliseconds /*life*/) {}
  virtual void remove(const std::string& /*name*/) {}
};

std::unique_ptr<Transport> makeRedisTransport(const RemoteUrl& url, const Config& config);
/// For S3 too.
std::unique_ptr<Transport> makeHttpTransport(const RemoteUrl& url, const Config& config);

/// An upload is larger than most requests and nobody waits for it, so it gets this many time-outs.
inline constexpr int uploadPatience = 10;

/// Connections between two requests. A forked child leaves its parent's alone.
template <class Connection>
class IdleConnections {
 public:
  /// Null if there is none.
  Connection take() {
    Idle& idle = idle_.get();
    const std::lock_guard lock(idle.mutex);
    if (idle.all.empty()) return {};
    Connection connection = std::move(idle.all.back());
    idle.all.pop_back();
    return connection;
  }
  void keep(Connection connection) {
    Idle& idle = idle_.get();
    const std::lock_guard lock(idle.mutex);
    idle.all.push_back(std::move(connection));
  }
  /// Leaks them, for when their library may have been torn down.
  void abandon() {
    while (take().release() != nullptr) {
    }
  }

 private:
  struct Idle {
    std::mutex mutex;
    std::vector<Connection> all;
  };
  PerProcess<Idle> idle_;
};

}  // namespace kiln::detail
