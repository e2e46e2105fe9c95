#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

namespace kiln::detail {

/// An immutable string that allocates only past `inlineSize` bytes, so that a request can own its
/// text and still be built at each call.
class Text {
 public:
  static constexpr std::size_t inlineSize = 96;

  // The buffer stays unset: clearing it would cost a memory hit more than hashing does.
  // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init,modernize-use-equals-default)
  Text() noexcept {}
  explicit Text(std::string_view text) : size_(text.size()) {
    if (size_ > inlineSize) {
      heap_ = std::make_shared<const std::string>(text);
      outside_ = heap_->data();
    } else if (size_ != 0) {
      std::memcpy(buffer_.data(), text.data(), size_);
    }
  }
  Text(const Text& other) noexcept { *this = other; }
  ~Text() = default;
  // NOLINTEND(cppcoreguidelines-pro-type-member-init,modernize-use-equals-default)

  Text& operator=(const Text& other) noexcept {
    if (this == &other) return *this;
    outside_ = other.outside_;
    size_ = other.size_;
    heap_ = other.heap_;
    if (outside_ == nullptr && size_ != 0) std::memcpy(buffer_.data(), other.buffer_.data(), size_);
    return *this;
  }

  /// Refers to text of static storage.
  static Text borrow(std::string_view text) noexcept {
    Text result;
    result.outside_ = text.data();
    result.size_ = text.size();
    return result;
  }

  [[nodiscard]] std::string_view view() const noexcept {
    return {outside_ != nullptr ? outside_ : reinterpret_cast<const char*>(buffer_.data()), size_};
  }

 private:
  const char* outside_ = nullptr;
  std::size_t size_ = 0;
  std::shared_ptr<const std::string> heap_;
  std::array<std::byte, inlineSize> buffer_;
};

}  // namespace kiln::detail
