#include <fmt/core.h>

#include <bit>

#include "support/hasher.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace kiln {

static_assert(std::endian::native == std::endian::little, "keys and formats are little-endian");

Digest Digest::of(std::string_view bytes) noexcept {
  const XXH128_hash_t hash = XXH3_128bits(bytes.empty() ? "" : bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::string Digest::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

void detail::Hasher::fold() noexcept {
  const Digest soFar = digest();
  std::memcpy(buffer_.data(), &soFar, sizeof(soFar));
  size_ = sizeof(soFar);
}

}  // namespace kiln
