#pragma once

#include <kiln/detail/enqueuer.hpp>

namespace kiln {

namespace detail {

struct AnyBackend : PointerTraits<NativeHandle, NativeHandle, DevPtr> {
  static constexpr std::string_view backend{};
  static DevPtr fromDevPtr(const DevPtr& memory) noexcept { return memory; }
};

}  // namespace detail

/// The KernelInterface for code that picks its device at run time. It converts to and from each
/// backend's own Kernel.
using Kernel = detail::KernelOf<detail::AnyBackend>;

}  // namespace kiln
