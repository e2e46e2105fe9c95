#include "support/fingerprint.hpp"

#include <map>

#include "os/build_id.hpp"
#include "os/file.hpp"
#include "os/process_life.hpp"
#include "support/hasher.hpp"

namespace kiln::detail {
namespace {

struct WholeFiles {
  Mutex mutex;
  std::map<FileStatus::Stamp, Digest> hashes;
};

// A compiler's libraries can be hundreds of megabytes, and each of its builds asks about them.
Digest hashWholeFile(const File& file, const FileStatus& status) {
  static Immortal<WholeFiles> known;
  Lock lock(known->mutex);
  if (const auto found = known->hashes.find(status.stamp()); found != known->hashes.end())
    return found->second;
  lock.unlock();
  // A write within one step of the file system's clock could leave the stamp as it is.
  const bool isSettled =
      std::chrono::system_clock::now() - status.changed > std::chrono::seconds(3);
  Hasher hasher;
  hasher.add(status.size);
  constexpr std::size_t chunk = std::size_t{1} << 18U;
  for (std::uint64_t at = 0; at < status.size; at += chunk) hasher.add(file.read(at, chunk));
  lock.lock();
  if (isSettled) known->hashes.emplace(status.stamp(), hasher.digest());
  return hasher.digest();
}

}  // namespace

std::optional<Digest> fingerprint(const std::string& path) {
  const File file = isRegularFile(path) ? File::openIfThere(path) : File();
  if (!file) return std::nullopt;
  const FileStatus status = file.status();
  const std::string id = buildIdOf(file.read(0, buildIdReach));
  return id.empty() ? hashWholeFile(file, status) : Hasher().add(status.size).add(id).digest();
}

}  // namespace kiln::detail
