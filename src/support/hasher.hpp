#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <kiln/digest.hpp>
#include <string_view>

namespace kiln::detail {

/// XXH3-128 over length-delimited fields, with no allocation. Fields are gathered and hashed at
/// once, which for short keys is several times faster than XXH3's streaming form.
class Hasher {
 public:
  Hasher() noexcept {}  // NOLINT(*-member-init,*-equals-default): clearing costs more than hashing.

  Hasher& add(std::uint64_t number) noexcept { return append(&number, sizeof(number)); }
  Hasher& add(Digest digest) noexcept { return add(digest.high).add(digest.low); }
  Hasher& add(std::string_view text) noexcept {
    add(text.size());
    if (text.size() > longField) return add(Digest::of(text));
    return text.empty() ? *this : append(text.data(), text.size());
  }

  [[nodiscard]] Digest digest() const noexcept { return Digest::of({buffer_.data(), size_}); }

 private:
  static constexpr std::size_t longField = 128;

  Hasher& append(const void* bytes, std::size_t count) noexcept {
    if (count > buffer_.size() - size_) fold();
    std::memcpy(buffer_.data() + size_, bytes, count);
    size_ += count;
    return *this;
  }
  void fold() noexcept;

  std::size_t size_ = 0;
  std::array<char, 512> buffer_;
};

}  // namespace kiln::detail

template <>
struct std::hash<kiln::Digest> {
  std::size_t operator()(const kiln::Digest& digest) const noexcept { return digest.low; }
};
