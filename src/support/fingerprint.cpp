#include "support/fingerprint.hpp"

#include <elf.h>
#include <fcntl.h>

#include <cstring>

#include "support/files.hpp"
#include "support/hasher.hpp"

namespace kiln::detail {
namespace {

template <class T>
std::optional<T> structAt(std::string_view bytes, std::uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return std::nullopt;
  T value{};
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

std::string buildIdIn(std::string_view notes) {
  const auto padded = [](std::uint64_t size) { return (size + 3) / 4 * 4; };
  for (std::uint64_t at = 0; const auto note = structAt<Elf64_Nhdr>(notes, at);) {
    const std::uint64_t body = at + sizeof(Elf64_Nhdr) + padded(note->n_namesz);
    if (body > notes.size()) break;
    if (note->n_type == NT_GNU_BUILD_ID && notes.substr(at + sizeof(Elf64_Nhdr), 3) == "GNU") {
      return std::string(notes.substr(body, note->n_descsz));
    }
    at = body + padded(note->n_descsz);
  }
  return {};
}

// Linkers put the program headers and the notes first, so that core dumps hold them.
std::string buildId(std::string_view start) {
  const auto header = structAt<Elf64_Ehdr>(start, 0);
  if (!header || !start.starts_with(ELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64) return {};
  for (std::uint64_t i = 0; i < header->e_phnum; ++i) {
    const auto part = structAt<Elf64_Phdr>(start, header->e_phoff + i * sizeof(Elf64_Phdr));
    if (!part) break;
    if (part->p_type != PT_NOTE || part->p_offset >= start.size()) continue;
    if (auto id = buildIdIn(start.substr(part->p_offset, part->p_filesz)); !id.empty()) return id;
  }
  return {};
}

}  // namespace

std::optional<Digest> fingerprint(const std::string& path) {
  const Fd fd = Fd::open(path, O_RDONLY);
  if (!fd) return std::nullopt;
  const FileStatus status = statusOf(fd, path);
  if (!S_ISREG(status.st_mode)) return std::nullopt;

  const auto size = static_cast<std::uint64_t>(status.st_size);
  Hasher hasher;
  hasher.add(size);
  if (const std::string id = buildId(readAt(fd, 0, 4096, path)); !id.empty()) {
    return hasher.add(id).digest();
  }
  constexpr std::size_t chunk = std::size_t{1} << 18U;
  for (std::uint64_t at = 0; at < size; at += chunk) hasher.add(readAt(fd, at, chunk, path));
  return hasher.digest();
}

}  // namespace kiln::detail
