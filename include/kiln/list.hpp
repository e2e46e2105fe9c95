#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <kiln/source.hpp>
#include <span>

namespace kiln {

namespace detail {
template <class C, class T>
concept ContainerOf = std::constructible_from < std::span<const T>,
const C& > ;
}  // namespace detail

/// A parameter that takes a braced list or any contiguous container of `T`, and copies nothing.
/// It refers to its elements, so it must not outlive the call.
template <class T>
class List : public std::span<const T> {
 public:
  /// No elements.
  List() = default;
  /// A braced list.
  List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
  /// A container.
  template <detail::ContainerOf<T> C>
  List(const C& items) : std::span<const T>(items) {}
};

/// The sources of one build, in order, as a parameter. A braced list holds references, so that
/// threads that ask for one Source do not contend for its reference count.
class SourceList {
 public:
  /// A reference to a Source, for the length of a call.
  struct Item {
    /// Refers to `item`.
    Item(const Source& item) noexcept : source(&item) {}
    const Source* source;  ///< Never null.
  };

  /// A braced list.
  SourceList(std::initializer_list<Item> items) noexcept
      : first_(std::data(items)), sizeAndForm_(items.size() * 2 + 1) {}
  /// One source.
  SourceList(const Source& source) noexcept : first_(&source), sizeAndForm_(2) {}
  /// A container.
  template <detail::ContainerOf<Source> C>
  SourceList(const C& sources) : first_(std::data(sources)), sizeAndForm_(std::size(sources) * 2) {}

  /// How many sources there are.
  [[nodiscard]] std::size_t size() const noexcept { return sizeAndForm_ / 2; }
  /// The source at `index`.
  const Source& operator[](std::size_t index) const noexcept {
    return sizeAndForm_ % 2 != 0 ? *static_cast<const Item*>(first_)[index].source
                                 : static_cast<const Source*>(first_)[index];
  }

 private:
  // Two words, so that it is passed in registers. Copying more costs a fifth of a memory hit.
  const void* first_;
  std::size_t sizeAndForm_;  // Twice the size, plus 1 if `first_` is an Item.
};

}  // namespace kiln
