#pragma once

namespace kiln::detail {

/// The engine's way into Source, Value and Option, whose contents are no part of the API.
struct Fields {
  template <class T>
  static constexpr const auto& of(const T& object) noexcept {
    return object.fields_;
  }
};

}  // namespace kiln::detail
