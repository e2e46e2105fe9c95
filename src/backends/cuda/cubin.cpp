#include "backends/cuda/cubin.hpp"

#include <elf.h>

#include <cstring>
#include <kiln/digest.hpp>

namespace kiln::detail::cuda {

std::optional<std::string> withHashInHeader(std::string_view image) {
  if (!image.starts_with(ELFMAG) || image.size() < EI_NIDENT ||
      image.find_first_not_of('\0', EI_PAD) < EI_NIDENT)
    return std::nullopt;
  const std::uint64_t hash = Digest::of(image).low;
  std::string marked(image);
  std::memcpy(&marked[EI_PAD], &hash, EI_NIDENT - EI_PAD);
  return marked;
}

}  // namespace kiln::detail::cuda
