#include "compile/caches.hpp"

#include <algorithm>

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
    : bundles(config, log), disk(config, log), remote(config, log) {}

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

}  // namespace kiln::detail
