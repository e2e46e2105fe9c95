#include "compile/caches.hpp"

#include <algorithm>

#include "support/limits.hpp"

namespace kiln::detail {
namespace {

bool isAllowed(Search& search, const Entry& entry) {
  if (std::ranges::count(search.refused, entry.checksum()) == 0) return true;
  search.stale = "the device refused its entry";
  return false;
}

Built foundIn(Origin origin, Entry&& entry) {
  return {std::make_shared<const Entry>(std::move(entry)), origin, {}};
}

}  // namespace

Caches::Caches(const Config& config, Log& log)
    : bundles(config, log), disk(config, log), remote(config, log), log_(log) {}

bool Caches::isCurrent(Search& search, const Entry& entry) {
  if (!isAllowed(search, entry)) return false;
  auto change = headersFor(search.plan).findChange(entry, search.plan.roots());
  if (change && !search.stale) search.stale = change;
  return !change;
}

bool Caches::stillHolds(const Plan& plan, const Built& built) {
  using Strictness = HeaderTracker::Strictness;
  return !built.isEarly || plan.isEarly ||
         !headers_.findChange(
             *built.entry, plan.roots(),
             built.origin == Origin::bundle ? Strictness::missingAllowed : Strictness::exact);
}

void Caches::forgetHeaders() {
  headers_.forget();
  earlyHeaders_.forget();
}

Built Caches::findLocal(Search& search) {
  const Plan& plan = search.plan;
  if (auto entry = recent_.find(plan.key); entry && isCurrent(search, *entry))
    return {std::move(entry), Origin::memory, {}};
  if (auto entry = bundles.find(
          plan, headersFor(plan), [&](const Entry& e) { return isAllowed(search, e); },
          search.stale)) {
    return foundIn(Origin::bundle, std::move(*entry));
  }
  // Every other key names a compiler.
  if (plan.description.compiler.empty()) return {};
  if (auto entry = disk.find(plan.key, [&](const Entry& e) { return isCurrent(search, e); })) {
    return foundIn(Origin::disk, std::move(*entry));
  }
  return {};
}

bool Caches::isShared(const Plan& plan) {
  return remote.isOn() && !plan.description.compiler.empty() &&
         remote.takes(plan.toolchain->compiler->isForGpu(plan.description.target));
}

Built Caches::findRemote(Search& search) {
  auto entry = remote.find(
      search.plan.key, [&](const Entry& e) { return isCurrent(search, e); }, search.onRemote);
  if (!entry) return {};
  Built built = foundIn(Origin::remote, std::move(*entry));
  recent_.store(built.entry);
  disk.store(*built.entry);
  return built;
}

void Caches::store(const Search& search, const std::shared_ptr<const Entry>& entry,
                   RemoteStore::Lease lease) {
  if (isShared(search.plan)) remote.store(entry, search.onRemote, std::move(lease));
  recent_.store(entry);
  disk.store(*entry);
}

void Caches::noteUse(const Plan& plan, const std::shared_ptr<const Entry>& entry, bool keep) {
  const Lock lock(mutex_);
  if (used_.size() >= limits::exportedEntries && !used_.contains(plan.localKey)) {
    usedIsFull_ = true;
  } else {
    used_[plan.localKey] = {entry, plan.contentKey, entry->key(), entry->checksum(),
                            keep ? entry : nullptr};
  }
}

std::optional<Entry> Caches::findAgain(const Used& used) {
  const EntryFilter isSame = [&](const Entry& entry) { return entry.checksum() == used.checksum; };
  if (const auto held = used.entry.lock()) return *held;
  const auto all = bundles.all();
  for (const auto& bundle : *all) {
    for (const Bundle::Slot& slot : bundle->find(used.contentKey)) {
      if (Entry entry = bundle->entry(slot); isSame(entry)) return entry;
    }
  }
  return disk.find(used.key, isSame);
}

std::string Caches::exportUsed() {
  Lock lock(mutex_);
  const auto all = used_;
  const bool isFull = usedIsFull_;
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
