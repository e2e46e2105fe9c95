#include "compile/header_tracker.hpp"

#include <algorithm>
#include <kiln/status.hpp>

#include "compile/edit_detector.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/fingerprint.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace kiln::detail {
namespace {

using Kind = backend::FileUse::Kind;
using Base = Dependency::Base;

std::optional<Digest> look(const std::string& path, bool isProgram) {
  if (isProgram) return fingerprint(path);
  const auto text = readFileIfThere(path, limits::sourceBytes);
  return text ? std::optional(Digest::of(*text)) : std::nullopt;
}

std::string memoKey(const std::string& path, bool isProgram) {
  return isProgram ? '!' + path : path;
}

std::string resolve(const Dependency& file, IncludeRoots roots) {
  if (file.base == Base::root) return file.name;
  const auto dirs = file.base == Base::includeDir ? roots.recipe : roots.compiler;
  if (file.index >= dirs.size()) fail(ErrorCode::damagedData, "it names an unknown include folder");
  return dirs[file.index] + '/' + file.name;
}

std::optional<std::string> nameUnder(std::string_view dir, std::string_view path) {
  if (dir.empty() || !consume(path, dir) || !consume(path, "/")) return std::nullopt;
  return std::string(path);
}

// Where include folders nest, there is no telling through which of them a file was found, so it is
// named under each. The compiler's folders keep their layout, so one of those is enough.
void addNames(std::vector<Dependency>& list, const backend::FileUse& use, Digest hash,
              IncludeRoots roots) {
  const std::size_t before = list.size();
  const auto addUnder = [&](Base base, std::span<const std::string> dirs) {
    for (std::uint32_t i = 0; i < dirs.size() && use.kind != Kind::program; ++i) {
      const auto name = nameUnder(dirs[i], use.path);
      if (!name) continue;
      list.push_back({base, i, *name, use.kind, hash});
      if (base == Base::compilerDir) return;
    }
  };
  addUnder(Base::includeDir, roots.recipe);
  addUnder(Base::compilerDir, roots.compiler);
  if (list.size() == before) list.push_back({Base::root, 0, use.path, use.kind, hash});
}

/// Tells whether a build names a file by its whole path, which then does not move with its folder.
class WholePaths {
 public:
  WholePaths(const backend::Recipe& recipe, const backend::Output& output, IncludeRoots roots)
      : recipe_(recipe) {
    const auto isTheCompilers = [&](const std::string& path) {
      return std::ranges::any_of(roots.compiler,
                                 [&](const auto& dir) { return nameUnder(dir, path).has_value(); });
    };
    for (const std::string& option : recipe.options) consider(option);
    for (const auto& define : recipe.defines) consider(define.value);
    for (const auto* files : {&recipe.sources, &recipe.headers}) {
      for (const backend::File& file : *files) consider(file.text);
    }
    for (const backend::FileUse& use : output.files) {
      if (use.kind == Kind::read && !recipe.includeDirs.empty() && !isTheCompilers(use.path))
        quietly([&] { consider(readFile(use.path, limits::sourceBytes)); });
    }
  }

  [[nodiscard]] bool has(std::string_view path) const {
    return std::ranges::any_of(texts_, [&](const auto& text) { return contains(text, path); });
  }

 private:
  [[nodiscard]] bool mentionsAFolder(std::string_view text) const {
    return std::ranges::any_of(recipe_.includeDirs,
                               [&](const std::string& dir) { return contains(text, dir); });
  }
  void consider(const std::string& text) {
    if (mentionsAFolder(text)) texts_.push_back(text);
  }

  const backend::Recipe& recipe_;
  std::vector<std::string> texts_;
};

}  // namespace

HeaderTracker::Contents HeaderTracker::recall(const std::string& path, bool isProgram) {
  const std::string key = memoKey(path, isProgram);
  Lock lock(mutex_);
  if (const auto found = files_.find(key); found != files_.end()) return found->second;
  const std::uint64_t epoch = epoch_;
  lock.unlock();
  const Contents contents = look(path, isProgram);
  lock.lock();
  if (epoch == epoch_) files_.emplace(key, contents);
  return contents;
}

// With `gone` missing, a compiler would take a file of that name from another folder. A header
// beside it may have named it by any end of its path.
std::optional<std::string> HeaderTracker::findReplacement(const Dependency& gone,
                                                          IncludeRoots roots,
                                                          const std::vector<Dependency>& all) {
  const auto isRead = [&](Digest hash) {
    return std::ranges::count(all, hash, &Dependency::hash) != 0;
  };
  for (std::size_t start = 0; gone.base == Base::includeDir;) {
    for (const auto dirs :
         {roots.recipe, start == 0 ? roots.compiler : decltype(roots.compiler)()}) {
      for (const std::string& dir : dirs) {
        const std::string path = dir + '/' + gone.name.substr(start);
        const auto now = attempt([&] { return recall(path, false); });
        if (!now || (*now && !isRead(**now))) return path;
      }
    }
    start = gone.name.find('/', start) + 1;
    if (start == 0) break;
  }
  return std::nullopt;
}

HeaderTracker::Verdict HeaderTracker::judge(const Entry& entry, IncludeRoots roots,
                                            Strictness strictness) {
  const bool lenient = strictness == Strictness::missingAllowed;
  const std::vector<Dependency> files = entry.dependencies();
  for (const Dependency& file : files) {
    const bool isProgram = file.kind == Kind::program;
    if (isProgram && strictness != Strictness::exact) continue;
    const std::string path = resolve(file, roots);
    const auto now = attempt([&] { return recall(path, isProgram); });
    if (!now) return now.status().message();

    const std::string_view what = isProgram ? "the compiler" : "the header";
    if (file.kind == Kind::absent) {
      if (*now) return fmt::format("{} {} is new, and would be found", what, path);
    } else if (!*now) {
      if (!lenient) return fmt::format("{} {} is gone", what, path);
      if (auto other = findReplacement(file, roots, files))
        return fmt::format("the header {} would be found, and differs", *other);
    } else if (**now != file.hash) {
      return fmt::format("{} {} has changed", what, path);
    }
  }
  return std::nullopt;
}

std::optional<std::string> HeaderTracker::findChange(const Entry& entry, IncludeRoots roots,
                                                     Strictness strictness) {
  const Digest dependencies = entry.dependenciesId();
  if (dependencies == Digest{}) return std::nullopt;
  Hasher hasher;
  hasher.add(dependencies).add(static_cast<std::uint64_t>(strictness)).add(roots.recipe.size());
  for (const auto dirs : {roots.recipe, roots.compiler}) {
    for (const std::string& dir : dirs) hasher.add(dir);
  }

  Lock lock(mutex_);
  const Digest key = hasher.add(epoch_).digest();
  if (const auto found = verdicts_.find(key); found != verdicts_.end()) return found->second;
  lock.unlock();

  bool joined = false;
  return judging_.run(key, joined, [&] {
    Verdict verdict = judge(entry, roots, strictness);
    const Lock again(mutex_);
    verdicts_.emplace(key, verdict);
    return verdict;
  });
}

std::vector<Dependency> HeaderTracker::record(const backend::Recipe& recipe,
                                              backend::Output& output, IncludeRoots roots,
                                              std::chrono::system_clock::time_point start) {
  const auto fields = [](const backend::FileUse& use) { return std::tie(use.path, use.kind); };
  std::ranges::sort(output.files, {}, fields);
  const auto same = [&](const auto& a, const auto& b) { return fields(a) == fields(b); };
  output.files.erase(std::unique(output.files.begin(), output.files.end(), same),
                     output.files.end());

  std::vector<Dependency> list;
  EditDetector edits(start);
  const WholePaths wholePaths(recipe, output, roots);
  for (const backend::FileUse& use : output.files) {
    const bool isProgram = use.kind == Kind::program;
    const auto now = attempt([&] { return look(use.path, isProgram); });
    if (!now || now->has_value() != (use.kind != Kind::absent) ||
        (*now && edits.changed(use.path))) {
      output.untracked = now ? use.path + " changed during the compile" : now.status().message();
      return {};
    }
    addNames(list, use, now->value_or(Digest{}), roots);
    if (list.back().base == Base::includeDir && wholePaths.has(use.path)) {
      list.push_back({Base::root, 0, use.path, use.kind, list.back().hash});
    }

    const Lock lock(mutex_);
    const auto [known, isNew] = files_.emplace(memoKey(use.path, isProgram), *now);
    if (!isNew && known->second != *now) {
      known->second = *now;
      ++epoch_;
      verdicts_.clear();
    }
  }
  std::ranges::sort(list);
  return list;
}

void HeaderTracker::forget() {
  const Lock lock(mutex_);
  ++epoch_;
  files_.clear();
  verdicts_.clear();
}

}  // namespace kiln::detail
