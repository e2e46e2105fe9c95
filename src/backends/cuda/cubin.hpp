#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kiln::detail::cuda {

/// `image` with its hash in the padding of its ELF header, which readers of ELF are to ignore.
/// Nothing if it is no ELF file, or uses that padding.
///
/// The driver compares a new cubin with each loaded one of its size, up to the first byte that
/// differs. Generated kernels often agree for kilobytes, and this ends the comparison at once.
std::optional<std::string> withHashInHeader(std::string_view image);

}  // namespace kiln::detail::cuda
