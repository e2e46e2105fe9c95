#include "compile/used_entries.hpp"

#include "support/limits.hpp"

namespace kiln::detail {

void UsedEntries::add(const Plan& plan, const std::shared_ptr<const Entry>& entry, bool keep) {
  const Lock lock(mutex_);
  if (used_.size() >= limits::exportedEntries && !used_.contains(plan.localKey)) {
    isFull_ = true;
  } else {
    used_[plan.localKey] = {entry, plan.contentKey, entry->key(), entry->checksum(),
                            keep ? entry : nullptr};
  }
}

std::optional<Entry> UsedEntries::findAgain(const Used& used) {
  const EntryFilter isSame = [&](const Entry& entry) { return entry.checksum() == used.checksum; };
  if (const auto held = used.entry.lock()) return *held;
  const auto all = caches_.bundles.all();
  for (const auto& bundle : *all) {
    for (const Bundle::Slot& slot : bundle->find(used.contentKey)) {
      if (Entry entry = bundle->entry(slot); isSame(entry)) return entry;
    }
  }
  return caches_.disk.find(used.key, isSame);
}

std::string UsedEntries::toBundle() {
  Lock lock(mutex_);
  const auto all = used_;
  const bool isFull = isFull_;
  lock.unlock();

  BundleWriter writer;
  std::size_t lost = 0;
  for (const auto& item : all) {
    const auto entry = attempt([&] { return findAgain(item.second); });
    if (entry && *entry)
      writer.add(**entry);
    else
      ++lost;
  }
  if (lost != 0)
    log_.warn(
        "the exported bundle lacks {} builds that are neither in memory nor in a cache any more",
        lost);
  if (isFull)
    log_.warn("the exported bundle has only the first {} builds", limits::exportedEntries);
  return writer.finish();
}

}  // namespace kiln::detail
