#include "cache/disk_store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <kiln/status.hpp>

#include "cache/eviction.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::detail {
namespace {

// Setting the time of access is a write too. Only a file's owner may ask for none.
Fd openEntry(const std::string& path) {
  Fd fd = Fd::open(path, O_RDONLY | O_NOATIME);
  return fd || errno != EPERM ? std::move(fd) : Fd::open(path, O_RDONLY);
}

}  // namespace

DiskStore::DiskStore(const Config& config, Log& log)
    : log_(log),
      mode_(config.cacheMode),
      cap_(config.cacheMaxSize),
      shared_(config.cacheShared),
      user_(geteuid()),
      fileMode_(shared_ ? 0660 : 0600),
      folder_(config.cacheDir.empty() || mode_ == CacheMode::off
                  ? std::string()
                  : absolutePath(config.cacheDir.native())) {}

// Root is trusted, since it can replace the program itself; images are built that way.
std::optional<std::string> DiskStore::distrust(const FileStatus& status) const {
  if ((status.st_mode & S_IWOTH) != 0) return "any user can write it";
  if (shared_) {
    const bool known = status.st_gid == group_ || status.st_uid == user_ || status.st_uid == 0;
    return known ? std::nullopt : std::optional("it does not belong to the cache's group");
  }
  if (status.st_uid != user_ && status.st_uid != 0) {
    return "another user owns it (KILN_CACHE_SHARED=on trusts a group)";
  }
  // A folder that a group can write is harmless, since each file in it is checked.
  if (!S_ISDIR(status.st_mode) && (status.st_mode & S_IWGRP) != 0) {
    return "its group can write it (KILN_CACHE_SHARED=on trusts a group)";
  }
  return std::nullopt;
}

void DiskStore::makeFolder(const std::string& path) const {
  makeDirs(path, shared_ ? 02770 : 0700);
  // Under a root that is not setgid, a new folder has its maker's own group.
  if (const auto status = shared_ && path != folder_.root() ? statusOf(path) : std::nullopt;
      status && status->st_gid != group_ && status->st_uid == user_ &&
      lchown(path.c_str(), user_, group_) == 0) {
    chmod(path.c_str(), 02770);
  }
}

bool DiskStore::open() {
  if (mode_ == CacheMode::off) return false;
  Lock lock(mutex_);
  if (usable_) return *usable_;

  const auto opened = attempt([&] {
    const std::string& root = folder_.root();
    if (root.empty()) fail(ErrorCode::io, "HOME is not set");
    auto status = statusOf(root);
    if (!status && errno == ENOENT && mode_ == CacheMode::readOnly) return false;
    if (!status || !S_ISDIR(status->st_mode)) {
      makeFolder(root);
      status = statusOf(root);
    }
    if (!status) failErrno("read", root);
    group_ = status->st_gid;
    if (const auto reason = distrust(*status)) {
      fail(ErrorCode::io, "{} is not safe, since {}", root, *reason);
    }
    // Nothing is removed through a link, so nothing could be evicted.
    if (FileStatus top{};
        mode_ == CacheMode::on && lstat(folder_.top().c_str(), &top) == 0 && S_ISLNK(top.st_mode))
      fail(ErrorCode::io, "{} is a symbolic link", folder_.top());
    return true;
  });
  const bool usable = opened && *opened;
  usable_ = usable;
  lock.unlock();
  if (!opened) {
    log_.warn("the disk cache is off: {}. Set KILN_CACHE_DIR to a folder of your own",
              opened.status().message());
  }
  return usable;
}

bool DiskStore::isWritable() { return mode_ == CacheMode::on && open(); }

const CacheFolder* DiskStore::folder() { return open() ? &folder_ : nullptr; }

void DiskStore::complain(const std::exception& error) {
  log_.warnOnce("disk", "going on without the disk cache where it fails: {}. Check KILN_CACHE_DIR",
                error.what());
}

std::optional<Entry> DiskStore::find(Digest key, const EntryFilter& accept) {
  if (!open()) return std::nullopt;
  for (unsigned variant = 0; variant < variantsPerKey; ++variant) {
    const std::string path = folder_.entryPath(key, variant);
    try {
      const Fd fd = openEntry(path);
      if (!fd && errno == ENOENT) continue;
      if (!fd) failErrno("read", path);
      const FileStatus status = statusOf(fd, path);
      if (const auto reason = distrust(status)) {
        log_.warnOnce("unsafe", "ignoring {} in KILN_CACHE_DIR, since {}", path, *reason);
        continue;
      }
      Entry entry = readEntry(fd, status, path, key);
      if (!accept(entry)) continue;
      if (mode_ == CacheMode::on) uses_.add(fd, status, path);
      return entry;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::io) {
        complain(error);
        continue;
      }
      log_.warnOnce(path, "the cache entry {} is damaged and is not used: {}", path, error.what());
      if (mode_ == CacheMode::on) static_cast<void>(std::remove(path.c_str()));
    }
  }
  return std::nullopt;
}

unsigned DiskStore::chooseVariant(const Entry& entry) const {
  std::optional<unsigned> free;
  std::pair<time_t, unsigned> oldest{std::numeric_limits<time_t>::max(), 0};
  for (unsigned variant = 0; variant < variantsPerKey; ++variant) {
    const std::string path = folder_.entryPath(entry.key(), variant);
    const Fd fd = Fd::open(path, O_RDONLY);
    FileStatus status{};
    Digest dependencies;
    if (fd && quietly([&] {
          status = statusOf(fd, path);
          dependencies = readEntry(fd, status, path, entry.key()).dependenciesId();
        })) {
      if (dependencies == entry.dependenciesId()) return variant;
      oldest = std::min(oldest, {status.st_mtime, variant});
    } else if (!free) {
      free = variant;
    }
  }
  return free.value_or(oldest.second);
}

bool DiskStore::store(const Entry& entry) {
  if (!isWritable()) return false;
  const std::uint64_t size = entry.bytes().size();
  if (CacheFolder::roundToBlocks(size) > cap_) {
    log_.warnOnce("cap", "an entry of {} is not stored, since KILN_CACHE_MAX_SIZE is {}",
                  formatSize(size), formatSize(cap_));
    return false;
  }
  try {
    const std::string path = folder_.entryPath(entry.key(), chooseVariant(entry));
    // Anyone may clear or delete the cache at any time.
    for (const std::string& dir : {folder_.root(), folder_.top(), parentOf(path)}) makeFolder(dir);
    writeFileAtomically(path, entry.bytes(), fileMode_);
    uses_.flush();
    accountForStore(folder_, size, cap_, fileMode_);
  } catch (const Error& error) {
    complain(error);
    return false;
  }
  return true;
}

FileLock DiskStore::tryLock(std::string_view name) {
  if (!isWritable()) return {};
  const auto take = [&] {
    return FileLock(folder_.lockPath(name), fileMode_, FileLock::Keep::nothing);
  };
  if (FileLock lock = take(); lock.fd()) return lock;
  quietly([&] {
    for (const auto& dir : {folder_.root(), folder_.top(), folder_.lockDir()}) makeFolder(dir);
  });
  return take();
}

}  // namespace kiln::detail
