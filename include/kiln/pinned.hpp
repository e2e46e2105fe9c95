#pragma once

#include <cstddef>
#include <kiln/device_span.hpp>
#include <memory>
#include <type_traits>
#include <utility>

namespace kiln {

namespace detail {
struct PinnedBlock;
}

template <class T>
class PinnedArray;

/// A view of pinned host memory, which Stream::copyAsync takes. It owns nothing.
template <class T>
class PinnedSpan {
 public:
  /// The element type, with its const.
  using Element = T;

  /// An empty span.
  PinnedSpan() = default;

  /// Adds const.
  template <class U>
  requires std::is_same_v<T, const U> PinnedSpan(const PinnedSpan<U>& other)
  noexcept : PinnedSpan(other.data(), other.size(), other.block()) {}

  /// @{
  /// The elements.
  [[nodiscard]] T* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] T* begin() const noexcept { return data_; }
  [[nodiscard]] T* end() const noexcept { return data_ + size_; }
  T& operator[](std::size_t index) const noexcept { return data_[index]; }
  /// @}

  /// `count` elements from `offset` on. Throws if they are not all inside.
  [[nodiscard]] PinnedSpan subspan(std::size_t offset, std::size_t count) const {
    detail::checkRange(offset, count, size_);
    return {data_ + offset, count, block_};
  }
  /// The elements from `offset` on. Throws if that is past the end.
  [[nodiscard]] PinnedSpan subspan(std::size_t offset) const {
    return subspan(offset, offset < size_ ? size_ - offset : 0);
  }
  /// The first `count` elements. Throws if there are fewer.
  [[nodiscard]] PinnedSpan first(std::size_t count) const { return subspan(0, count); }
  /// The last `count` elements. Throws if there are fewer.
  [[nodiscard]] PinnedSpan last(std::size_t count) const {
    return subspan(count < size_ ? size_ - count : 0, count);
  }

  /// This span, so that generic code treats arrays and spans alike.
  [[nodiscard]] PinnedSpan span() const noexcept { return *this; }

 private:
  template <class>
  friend class PinnedSpan;
  template <class>
  friend class PinnedArray;
  friend class Stream;

  PinnedSpan(T* data, std::size_t size, detail::PinnedBlock* block) noexcept
      : data_(data), size_(size), block_(block) {}
  [[nodiscard]] detail::PinnedBlock* block() const noexcept { return block_; }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  detail::PinnedBlock* block_ = nullptr;
};

/// Pinned host memory: allocated by Device::allocatePinned, or a caller's container pinned by
/// Device::registerHost. Move-only. Destroying the first kind never waits. Destroying the second
/// waits for the streams that copied it, so that the container is then free to go.
template <class T>
class PinnedArray {
 public:
  /// An empty array.
  PinnedArray() = default;
  /// Takes over `other`, which is left empty.
  PinnedArray(PinnedArray&& other) noexcept
      : span_(std::exchange(other.span_, {})), block_(std::move(other.block_)) {}
  /// Takes over `other`, which is left empty.
  PinnedArray& operator=(PinnedArray&& other) noexcept {
    span_ = std::exchange(other.span_, {});
    block_ = std::exchange(other.block_, {});
    return *this;
  }
  ~PinnedArray() = default;

  /// @{
  /// The elements.
  [[nodiscard]] std::size_t size() const noexcept { return span_.size(); }
  [[nodiscard]] bool empty() const noexcept { return span_.empty(); }
  [[nodiscard]] T* data() noexcept { return span_.data(); }
  [[nodiscard]] const T* data() const noexcept { return span_.data(); }
  [[nodiscard]] T* begin() noexcept { return span_.begin(); }
  [[nodiscard]] T* end() noexcept { return span_.end(); }
  [[nodiscard]] const T* begin() const noexcept { return span_.begin(); }
  [[nodiscard]] const T* end() const noexcept { return span_.end(); }
  T& operator[](std::size_t index) noexcept { return span_[index]; }
  const T& operator[](std::size_t index) const noexcept { return span_[index]; }
  /// @}

  /// @{
  /// A view of all elements.
  [[nodiscard]] PinnedSpan<T> span() noexcept { return span_; }
  [[nodiscard]] PinnedSpan<const T> span() const noexcept { return span_; }
  operator PinnedSpan<T>() noexcept { return span_; }
  operator PinnedSpan<const T>() const noexcept { return span_; }
  /// @}

 private:
  friend class Device;
  PinnedArray(T* data, std::size_t size, std::shared_ptr<detail::PinnedBlock> block) noexcept
      : span_(data, size, block.get()), block_(std::move(block)) {}

  PinnedSpan<T> span_;
  std::shared_ptr<detail::PinnedBlock> block_;
};

namespace detail {

/// A PinnedArray or a PinnedSpan.
template <class M>
concept PinnedMemory =
    std::is_same_v<decltype(std::declval<M&>().span()), PinnedSpan<DeviceElement<M>>>;

}  // namespace detail
}  // namespace kiln
