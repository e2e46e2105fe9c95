#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <kiln/source.hpp>
#include <span>

namespace kiln {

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
  template <class C>
  requires std::constructible_from < std::span<const T>,
  const C& > List(const C& items) : std::span<const T>(items) {}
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
  SourceList(std::initializer_list<Item> items) noexcept : items_(items.begin(), items.size()) {}
  /// One source.
  SourceList(const Source& source) noexcept : sources_(&source, 1) {}
  /// A container.
  template <class C>
  requires std::constructible_from < std::span<const Source>,
  const C& > SourceList(const C& sources) : sources_(sources) {}

  /// How many sources there are.
  [[nodiscard]] std::size_t size() const noexcept { return items_.size() + sources_.size(); }
  /// The source at `index`.
  const Source& operator[](std::size_t index) const noexcept {
    return items_.empty() ? sources_[index] : *items_[index].source;
  }

 private:
  std::span<const Item> items_;
  std::span<const Source> sources_;
};

}  // namespace kiln
