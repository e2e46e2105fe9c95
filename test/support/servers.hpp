#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "support/process.hpp"

/// Servers on loopback, each stopped by its destructor.
namespace test {

/// A loopback port on which nothing listens.
int freePort();
/// The path of the server program `name`; empty if it is not installed.
std::string findServer(const std::string& name);

class Redis {
 public:
  explicit Redis(const std::vector<std::string>& options = {});
  [[nodiscard]] std::string url(const std::string& account = "") const;
  /// What redis-cli prints for `words`, without the last newline.
  [[nodiscard]] std::string command(std::vector<std::string> words) const;

 private:
  Scratch folder_;
  int port_ = freePort();
  std::unique_ptr<Child> server_;
};

/// nginx with WebDAV, over HTTP and over TLS. `/private` wants the user `me` with the password
/// `open sesame`.
class WebDav {
 public:
  WebDav();
  [[nodiscard]] std::string url(const std::string& account = "") const;
  [[nodiscard]] std::string tlsUrl() const;
  [[nodiscard]] fs::path certificate() const { return folder_ / "cert.pem"; }
  /// The files that it serves, in order.
  [[nodiscard]] std::vector<fs::path> objects() const;

 private:
  Scratch folder_;
  int port_ = freePort();
  int tlsPort_ = freePort();
  std::unique_ptr<Child> server_;
};

/// SeaweedFS, with the bucket `kernels`.
class S3 {
 public:
  S3();
  /// The AWS variables that reach it.
  [[nodiscard]] Environment environment() const;

 private:
  Scratch folder_;
  int port_ = freePort();
  std::unique_ptr<Child> server_;
};

/// Gives every request the same bytes, or with none, never answers.
class Parrot {
 public:
  /// With `onlyToGet`, other requests get no answer.
  explicit Parrot(std::string answer, bool onlyToGet = false);
  Parrot(const Parrot&) = delete;
  Parrot& operator=(const Parrot&) = delete;
  ~Parrot();
  [[nodiscard]] std::string url(const std::string& scheme) const;
  [[nodiscard]] int connections() const { return connections_; }

 private:
  int socket_;
  int port_;
  std::atomic<int> connections_ = 0;
  std::thread thread_;
};

}  // namespace test
