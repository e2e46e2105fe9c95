#include "cache/cache_folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "support/fail.hpp"
#include "support/file_lock.hpp"
#include "support/text.hpp"

namespace kiln::detail {
namespace {

constexpr std::string_view entrySuffix = ".kiln";
constexpr std::string_view lockSuffix = ".kiln-lock";

bool isHex(std::string_view text, std::size_t digits) {
  return text.size() == digits &&
         std::ranges::all_of(text, [](char c) { return isDigit(c) || (c >= 'a' && c <= 'f'); });
}

std::uint64_t hexValue(std::string_view digits) {
  std::uint64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
  return value;
}

std::optional<FileStatus> statusOfLink(const std::string& path) {
  FileStatus status{};
  if (lstat(path.c_str(), &status) != 0) return std::nullopt;
  return status;
}

bool isRealFolder(const std::string& path) {
  const auto status = statusOfLink(path);
  return status && S_ISDIR(status->st_mode);
}

// An entry is named KEY-VARIANT.kiln; a temporary file adds a mark and a number to that.
std::optional<CacheFile> identify(const std::string& folder, std::string_view name) {
  if (name.size() < 34 || !isHex(name.substr(0, 32), 32) || name[32] != '-' || !isDigit(name[33])) {
    return std::nullopt;
  }
  std::string_view rest = name.substr(34);
  if (!consume(rest, entrySuffix)) return std::nullopt;
  const bool temporary = !rest.empty();
  if (temporary && !(consume(rest, temporaryMark) && isHex(rest, 16))) return std::nullopt;

  CacheFile file;
  file.path = fmt::format("{}/{}", folder, name);
  const auto status = statusOfLink(file.path);
  if (!status || !S_ISREG(status->st_mode)) return std::nullopt;
  if (!temporary) file.key = Digest{hexValue(name.substr(0, 16)), hexValue(name.substr(16, 16))};
  file.bytes = CacheFolder::roundToBlocks(std::max<std::uint64_t>(status->st_size, 1));
  file.lastUse = toTimePoint(status->st_mtim);
  return file;
}

}  // namespace

std::string CacheFolder::entryPath(Digest key, unsigned variant) const {
  return fmt::format("{}/{:02x}/{:016x}{:016x}-{}{}", top_, key.high >> 56U, key.high, key.low,
                     variant, entrySuffix);
}

std::string CacheFolder::lockPath(std::string_view name) const {
  return fmt::format("{}/{}{}", lockDir(), name, lockSuffix);
}

std::vector<std::string> CacheFolder::shards() const {
  std::vector<std::string> folders;
  if (!isRealFolder(top_)) return folders;
  for (const std::string& name : listDir(top_)) {
    if (std::string path = top_ + '/' + name; isHex(name, 2) && isRealFolder(path)) {
      folders.push_back(std::move(path));
    }
  }
  return folders;
}

std::vector<CacheFile> CacheFolder::scan() const {
  std::vector<CacheFile> files;
  for (const std::string& shard : shards()) {
    for (const std::string& name : listDir(shard)) {
      if (auto file = identify(shard, name)) files.push_back(std::move(*file));
    }
  }
  return files;
}

void CacheFolder::removeFreeLocks() const {
  if (!isRealFolder(top_) || !isRealFolder(lockDir())) return;
  for (const std::string& name : listDir(lockDir())) {
    if (!name.ends_with(lockSuffix)) continue;
    const FileLock removedOnRelease(lockDir() + '/' + name, 0600, FileLock::Keep::nothing);
  }
}

void CacheFolder::removeEmptyFolders() const {
  if (!isRealFolder(top_)) return;
  for (const std::string& shard : shards()) rmdir(shard.c_str());
  rmdir(lockDir().c_str());
  rmdir(top_.c_str());
}

Entry readEntry(const Fd& fd, const FileStatus& status, const std::string& path, Digest key) {
  constexpr std::size_t readAtOnce = std::size_t{1} << 20U;
  if (!S_ISREG(status.st_mode)) fail(ErrorCode::damagedData, "it is no regular file");
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size > readAtOnce) Entry::checkHeader(readAt(fd, 0, Entry::headerSize, path), size);
  Entry entry(readAt(fd, 0, size, path));
  if (entry.key() != key) fail(ErrorCode::damagedData, "it holds the entry {}", entry.key().hex());
  return entry;
}

Entry readEntry(const CacheFile& file) {
  const Fd fd = Fd::open(file.path, O_RDONLY);
  if (!fd) failErrno("read", file.path);
  return readEntry(fd, statusOf(fd, file.path), file.path, file.key.value());
}

}  // namespace kiln::detail
