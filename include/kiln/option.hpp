#pragma once

#include <concepts>
#include <cstdint>
#include <kiln/detail/text.hpp>
#include <kiln/source.hpp>
#include <kiln/value.hpp>
#include <string_view>
#include <utility>

namespace kiln {

/// One thing that a build is told. Make it with define(), includeDir() or header(), or from a
/// string. It owns its text, and allocates only for a piece longer than 96 bytes.
class Option {
 public:
  /// What an Option holds.
  enum class Kind : std::uint8_t {
    raw,         ///< One argument of the compiler.
    define,      ///< A macro.
    includeDir,  ///< A folder of headers.
    header,      ///< An in-memory header.
  };

  /// One argument for the device's compiler, such as `--use_fast_math`. It is never split.
  template <std::convertible_to<std::string_view> S>
  Option(const S& raw) : text_(std::string_view(raw)) {}

  /// What this holds.
  [[nodiscard]] Kind kind() const noexcept { return kind_; }
  /// The argument, the macro's name or the folder.
  [[nodiscard]] std::string_view text() const noexcept { return text_.view(); }
  /// A macro's value.
  [[nodiscard]] const Value& value() const noexcept { return value_; }
  /// An in-memory header.
  [[nodiscard]] const Source& source() const noexcept { return source_; }

 private:
  template <class V>
  Option(Kind kind, std::string_view text, const V& value)
      : kind_(kind), text_(text), value_(value) {}
  Option(Kind kind, Source source) : kind_(kind), source_(std::move(source)) {}

  template <class V>
  requires std::constructible_from<Value, const V&>
  friend Option define(std::string_view name, const V& value);
  friend Option includeDir(const char* folder);
  friend Option header(Source source);

  Kind kind_ = Kind::raw;
  detail::Text text_;
  Value value_;
  Source source_;
};

/// Defines the macro `name` as `value`: a number, an enumerator, a kiln::type or source text.
template <class V>
requires std::constructible_from<Value, const V&>
[[nodiscard]] Option define(std::string_view name, const V& value) {
  return {Option::Kind::define, name, value};
}

/// Defines the macro `name` as 1.
[[nodiscard]] inline Option define(std::string_view name) { return define(name, 1); }

/// Searches `folder` for headers. The folder's path is no part of a disk key.
[[nodiscard]] inline Option includeDir(const char* folder) {
  return {Option::Kind::includeDir, folder, Value()};
}

/// Searches `folder`, a `std::string` or a `std::filesystem::path`, for headers.
template <class Path>
requires requires(const Path& path) { path.c_str(); }
[[nodiscard]] Option includeDir(const Path& folder) { return includeDir(folder.c_str()); }

/// Lets sources `#include` `source` by its name. In-memory headers are found before any file.
[[nodiscard]] inline Option header(Source source) {
  return {Option::Kind::header, std::move(source)};
}

}  // namespace kiln
