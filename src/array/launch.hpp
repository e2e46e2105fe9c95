#pragma once

#include "array/fusion.hpp"

/// How the work of a Fusion is shared among threads. All of it is in the kernel's arguments, so a
/// new size needs no new kernel.
namespace kiln::array::detail {

/// Writes the results to the Fusion's last views.
void launchMap(Fusion& fusion, const Stream& stream);

/// Reduces the results along `axis`, or along all, into `outputs` in row-major order.
void launchReduction(Fusion& fusion, const Stream& stream, std::optional<std::size_t> axis,
                     std::span<const std::shared_ptr<Storage>> outputs);

}  // namespace kiln::array::detail
