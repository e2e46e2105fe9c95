#include "cache/remote/crypto.hpp"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>

#include "support/fail.hpp"
#include "support/process_life.hpp"
#include "support/shared_library.hpp"

namespace kiln::detail::crypto {
namespace {

struct LibCrypto {
  LibCrypto() {
    const SharedLibrary library("libcrypto.so." KILN_SYMBOL_NAME(OPENSSL_SHLIB_VERSION), "OpenSSL");
    decltype(&OPENSSL_init_crypto) start = nullptr;
    library.require(start, "OPENSSL_init_crypto");
    library.require(hmac, "HMAC");
    library.require(algorithm, "EVP_sha256");
    library.require(sha256, "SHA256");
    library.require(compare, "CRYPTO_memcmp");
    start(OPENSSL_INIT_ADD_ALL_DIGESTS, nullptr);  // It registers its exit handler here.
    watchForExit();
  }
  static const LibCrypto& get() {
    const ForkDelay whileOpening;
    static const LibCrypto instance;
    return instance;
  }

  decltype(&HMAC) hmac = nullptr;
  decltype(&EVP_sha256) algorithm = nullptr;
  decltype(&SHA256) sha256 = nullptr;
  decltype(&CRYPTO_memcmp) compare = nullptr;
};

const unsigned char* asBytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

using Hash = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

template <class F>
Hash compute(const F& call) {
  const ExitDelay delay;
  const ForkDelay whileLocked;
  Hash hash{};
  if (isExiting() || call(LibCrypto::get(), hash.data()) == nullptr) {
    fail(ErrorCode::unavailable, "OpenSSL does not give SHA-256");
  }
  return hash;
}

}  // namespace

void open() { LibCrypto::get(); }

std::string sign(std::string_view secret, std::string_view message) {
  const Hash hash = compute([&](const LibCrypto& library, unsigned char* result) {
    return library.hmac(library.algorithm(), secret.data(), static_cast<int>(secret.size()),
                        asBytes(message), message.size(), result, nullptr);
  });
  return {hash.begin(), hash.end()};
}

bool verify(std::string_view secret, std::string_view message, std::string_view signature) {
  const std::string right = sign(secret, message);
  return signature.size() == right.size() &&
         LibCrypto::get().compare(right.data(), signature.data(), right.size()) == 0;
}

std::string sha256Hex(std::string_view message) {
  std::string hex;
  const auto call = [&](const LibCrypto& library, unsigned char* result) {
    return library.sha256(asBytes(message), message.size(), result);
  };
  for (const unsigned char byte : compute(call)) hex += fmt::format("{:02x}", byte);
  return hex;
}

}  // namespace kiln::detail::crypto
