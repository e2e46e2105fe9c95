// Plain GET and PUT, and S3, through libcurl.

#include <curl/curl.h>
#include <sys/socket.h>

#include <algorithm>

#include "cache/remote/crypto.hpp"
#include "cache/remote/transport.hpp"
#include "support/environment.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

namespace kiln::detail {
namespace {

struct Curl {
  Curl() {
    const SharedLibrary library("libcurl.so.4", "libcurl");
    decltype(&curl_global_init) start = nullptr;
    library.require(start, "curl_global_init");
    library.require(open, "curl_easy_init");
    library.require(close, "curl_easy_cleanup");
    library.require(openPool, "curl_multi_init");
    library.require(closePool, "curl_multi_cleanup");
    library.require(add, "curl_multi_add_handle");
    library.require(remove, "curl_multi_remove_handle");
    library.require(wait, "curl_multi_poll");
    library.require(outcome, "curl_multi_info_read");
    library.require(set, "curl_easy_setopt");
    library.require(perform, "curl_multi_perform");
    library.require(info, "curl_easy_getinfo");
    library.require(describe, "curl_easy_strerror");
    library.require(append, "curl_slist_append");
    library.require(freeList, "curl_slist_free_all");
    check(start(CURL_GLOBAL_DEFAULT));
    watchForExit();
  }
  static const Curl& get() {
    const ForkDelay whileOpening;
    static const Curl instance;
    return instance;
  }
  // Its longer messages may repeat the address.
  void check(CURLcode result) const {
    if (result != CURLE_OK) fail(ErrorCode::io, "{}", describe(result));
  }

  decltype(&curl_easy_init) open = nullptr;
  decltype(&curl_easy_cleanup) close = nullptr;
  decltype(&curl_multi_init) openPool = nullptr;
  decltype(&curl_multi_cleanup) closePool = nullptr;
  decltype(&curl_multi_add_handle) add = nullptr;
  decltype(&curl_multi_remove_handle) remove = nullptr;
  decltype(&curl_multi_poll) wait = nullptr;
  decltype(&curl_multi_info_read) outcome = nullptr;
  decltype(&curl_easy_setopt) set = nullptr;
  decltype(&curl_multi_perform) perform = nullptr;
  decltype(&curl_easy_getinfo) info = nullptr;
  decltype(&curl_easy_strerror) describe = nullptr;
  decltype(&curl_slist_append) append = nullptr;
  decltype(&curl_slist_free_all) freeList = nullptr;
};

struct FreeCurl {
  void operator()(CURL* handle) const { Curl::get().close(handle); }
  void operator()(curl_slist* list) const { Curl::get().freeList(list); }
};

// A pool keeps the connection between requests.
struct FreePool {
  void operator()(CURLM* pool) const {
    const ForkDelay whileInTls;
    Curl::get().closePool(pool);
  }
};

// In short waits, so that a stalled server cannot hold up the process's exit.
CURLcode transfer(CURLM* pool, CURL* request) {
  const Curl& curl = Curl::get();
  int count = 1;
  for (CURLMcode state = curl.add(pool, request); state == CURLM_OK && !isExiting();
       state = curl.wait(pool, nullptr, 0, 50, nullptr)) {
    const ForkDelay whileInTls;
    if (curl.perform(pool, &count) != CURLM_OK || count == 0) break;
  }
  const ForkDelay whileInTls;
  const CURLMsg* ended = curl.outcome(pool, &count);
  const CURLcode result = ended != nullptr ? ended->data.result : CURLE_ABORTED_BY_CALLBACK;
  curl.remove(pool, request);
  return result;
}

std::string firstSet(std::initializer_list<const char*> variables) {
  for (const char* name : variables) {
    if (std::string value = environment(name); !value.empty()) return value;
  }
  return {};
}

/// Where requests go, and as whom.
struct Endpoint {
  std::string base;
  std::string query;
  std::string user;
  std::string password;
  std::string certificates = firstSet({"SSL_CERT_FILE"});
  std::string signer;  // Set for signed S3 requests.
  std::string sessionToken;
};

// From the environment alone: neither a file nor a metadata service is asked for credentials.
Endpoint s3Endpoint(const RemoteUrl& url) {
  std::string region = firstSet({"AWS_REGION", "AWS_DEFAULT_REGION"});
  if (region.empty()) region = "us-east-1";
  std::string server = firstSet({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  while (server.ends_with('/')) server.pop_back();

  Endpoint endpoint;
  // Amazon's certificates do not cover a bucket with dots in the host's name.
  endpoint.base = !server.empty() ? fmt::format("{}/{}", server, url.host)
                  : contains(url.host, ".")
                      ? fmt::format("https://s3.{}.amazonaws.com/{}", region, url.host)
                      : fmt::format("https://{}.s3.{}.amazonaws.com", url.host, region);
  // S3 signs a path in which all but these characters are escaped.
  for (const char c : url.path) {
    endpoint.base += (isWordChar(c) && c != '$') || contains("/-.~%", {&c, 1})
                         ? std::string(1, c)
                         : fmt::format("%{:02X}", static_cast<int>(c));
  }
  endpoint.certificates = firstSet({"AWS_CA_BUNDLE", "SSL_CERT_FILE"});
  endpoint.user = environment("AWS_ACCESS_KEY_ID");
  endpoint.password = environment("AWS_SECRET_ACCESS_KEY");
  endpoint.sessionToken = environment("AWS_SESSION_TOKEN");
  if (!endpoint.user.empty()) endpoint.signer = fmt::format("aws:amz:{}:s3", region);
  return endpoint;
}

Endpoint httpEndpoint(const RemoteUrl& url) {
  Endpoint endpoint;
  endpoint.base = url.origin + url.path;
  endpoint.query = url.query;
  endpoint.user = url.user;
  endpoint.password = url.password;
  return endpoint;
}

class HttpTransport final : public Transport {
 public:
  HttpTransport(const RemoteUrl& url, const Config& config)
      : endpoint_(url.scheme == RemoteUrl::Scheme::s3 ? s3Endpoint(url) : httpEndpoint(url)),
        timeout_(config.remoteTimeout) {}
  ~HttpTransport() override {
    const ExitDelay delay;
    while (!isExiting() && idle_.take()) {
    }
    idle_.abandon();
  }

  std::optional<std::string> get(const std::string& name) override {
    Response response = request(name, nullptr);
    if (response.status == 404 && response.errorCode() != "NoSuchBucket") return std::nullopt;
    response.requireSuccess("GET");
    return std::move(response.body);
  }
  void put(const std::string& name, const std::string& bytes) override {
    request(name, &bytes).requireSuccess("PUT");
  }

 private:
  using Connection = std::unique_ptr<CURLM, FreePool>;

  struct Response {
    long status = 0;
    std::string body;

    // S3's one word for a failure. The rest of its answer repeats the credentials.
    [[nodiscard]] std::string_view errorCode() const {
      const std::size_t start = body.find("<Code>");
      const auto code =
          start != std::string::npos ? std::string_view(body).substr(start + 6, 40) : "";
      return code.substr(
          0, static_cast<std::size_t>(std::ranges::find_if_not(code, isWordChar) - code.begin()));
    }
    void requireSuccess(std::string_view method) const {
      if (status / 100 == 2) return;
      fail(ErrorCode::io, "it answers a {} with status {}{}{}", method, status,
           errorCode().empty() ? "" : ", ", errorCode());
    }
  };

  static std::size_t receive(const char* data, std::size_t /*one*/, std::size_t size,
                             std::string* body) {
    return body->size() + size <= limits::entryBytes && quietly([&] { body->append(data, size); })
               ? size
               : 0;
  }

  static curl_socket_t openSocket(void*, curlsocktype, curl_sockaddr* address) {
    const StandardFdGuard guard;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
  }

  [[nodiscard]] std::unique_ptr<curl_slist, FreeCurl> headersFor(const std::string* body) const {
    std::vector<std::string> lines;
    if (body != nullptr) lines.emplace_back("Content-Type: application/octet-stream");
    if (!endpoint_.signer.empty()) {
      lines.push_back("x-amz-content-sha256: " + crypto::sha256Hex(body != nullptr ? *body : ""));
      if (!endpoint_.sessionToken.empty())
        lines.push_back("x-amz-security-token: " + endpoint_.sessionToken);
    }
    std::unique_ptr<curl_slist, FreeCurl> list;
    for (const std::string& line : lines) {
      curl_slist* longer = Curl::get().append(list.get(), line.c_str());
      if (longer == nullptr) throw std::bad_alloc();
      if (!list) list.reset(longer);
    }
    return list;
  }

  Response request(const std::string& name, const std::string* body) {
    const ExitDelay delay;
    if (isExiting()) fail(ErrorCode::io, "the program is ending");
    const Curl& curl = Curl::get();
    Connection connection = idle_.take();
    if (!connection) connection.reset(curl.openPool());
    const std::unique_ptr<CURL, FreeCurl> handle(curl.open());
    if (!connection || !handle) throw std::bad_alloc();
    const auto set = [&](CURLoption option, auto value) {
      curl.check(curl.set(handle.get(), option, value));
    };

    Response response;
    const auto headers = headersFor(body);
    set(CURLOPT_URL, fmt::format("{}/{}{}", endpoint_.base, name, endpoint_.query).c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT_MS, long{timeout_.count()});
    set(CURLOPT_TIMEOUT_MS, long{timeout_.count()} * (body != nullptr ? uploadPatience : 1));
    set(CURLOPT_OPENSOCKETFUNCTION, &openSocket);
    set(CURLOPT_WRITEFUNCTION, &receive);
    set(CURLOPT_WRITEDATA, &response.body);

    if (!endpoint_.certificates.empty()) set(CURLOPT_CAINFO, endpoint_.certificates.c_str());
    if (!endpoint_.signer.empty()) set(CURLOPT_AWS_SIGV4, endpoint_.signer.c_str());
    if (!endpoint_.user.empty()) {
      set(CURLOPT_USERNAME, endpoint_.user.c_str());
      set(CURLOPT_PASSWORD, endpoint_.password.c_str());
    }
    if (body != nullptr) {
      set(CURLOPT_CUSTOMREQUEST, "PUT");
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body->size()));
      set(CURLOPT_POSTFIELDS, body->data());
    }
    curl.check(transfer(connection.get(), handle.get()));
    curl.check(curl.info(handle.get(), CURLINFO_RESPONSE_CODE, &response.status));

    idle_.keep(std::move(connection));
    return response;
  }

  Endpoint endpoint_;
  std::chrono::milliseconds timeout_;
  IdleConnections<Connection> idle_;
};

}  // namespace

std::unique_ptr<Transport> makeHttpTransport(const RemoteUrl& url, const Config& config) {
  return std::make_unique<HttpTransport>(url, config);
}

}  // namespace kiln::detail
