#pragma once

#include <functional>
#include <kiln/config.hpp>
#include <optional>

#include "cache/cache_folder.hpp"
#include "cache/entry.hpp"
#include "cache/use_notes.hpp"
#include "support/file_lock.hpp"
#include "support/log.hpp"

namespace kiln::detail {

/// Says whether an entry may be used. A store asks it of each variant of a key in turn.
using EntryFilter = std::function<bool(const Entry&)>;

/// The disk cache. No call throws for a fault of the cache: it warns once and goes on without.
class DiskStore {
 public:
  DiskStore(const Config& config, Log& log);

  /// The first whole variant of `key` that `accept` takes. Takes no lock and needs no write.
  std::optional<Entry> find(Digest key, const EntryFilter& accept);
  /// Stores `entry` over a variant with the same dependencies, else in a free place, else over
  /// the least recently used variant. Returns whether it did.
  bool store(const Entry& entry);

  /// Tries once for the lock `name`, which all processes on this cache share.
  FileLock tryLock(std::string_view name);
  /// Whether entries are stored.
  [[nodiscard]] bool isWritable();

  /// The folder, if entries may be loaded from it.
  [[nodiscard]] const CacheFolder* folder();

 private:
  bool open();
  [[nodiscard]] std::optional<std::string> distrust(const FileStatus& status) const;
  [[nodiscard]] unsigned chooseVariant(const Entry& entry) const;
  void makeFolder(const std::string& path) const;
  void complain(const std::exception& error);

  Log& log_;
  CacheMode mode_;
  std::uint64_t cap_;
  bool shared_;
  uid_t user_;
  mode_t fileMode_;
  CacheFolder folder_;
  UseNotes uses_;

  Mutex mutex_;
  std::optional<bool> usable_;
  gid_t group_ = 0;
};

}  // namespace kiln::detail
