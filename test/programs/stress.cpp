// Runs many processes against one small cache while killing them and damaging its files. Every
// process checks every result.
//
//   kiln-stress [--processes 32] [--faults 1000] [--device host] [--seed 1]

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>
#include <thread>

#include "support/process.hpp"

namespace {

using namespace std::chrono_literals;
using namespace test;
using Clock = std::chrono::steady_clock;

constexpr int kernels = 24;
constexpr std::uintmax_t cap = 320 << 10;  // Too small for them all.

class Stress {
 public:
  explicit Stress(const std::map<std::string, std::string>& flags)
      : device_(flags.at("--device")),
        random_(std::stoul(flags.at("--seed"))),
        slots_(std::stoul(flags.at("--processes"))) {}

  void run(int faults) {
    while (kills_ + corruptions_ < faults) {
      tend(true);
      // Faults keep pace with the runs that finish, so that most of them hit real work.
      if (kills_ + corruptions_ <= 2 * finished_ + std::ssize(slots_) / 4)
        pick(2) == 0 ? kill() : corrupt();
      std::this_thread::sleep_for(1ms * pick(20));
    }
    while (tend(false)) std::this_thread::sleep_for(10ms);

    const Ended last = Child(command(0, kernels), environment()).wait();
    if (last.status != 0) throw std::runtime_error("the last run failed: " + last.err);
    const Ended stats = test::run({built("kiln"), "cache", "stats"}, environment());
    std::cout << slots_.size() << " processes at a time, " << kills_ << " kills, " << corruptions_
              << " corruptions, " << finished_ << " runs with every result right, " << warned_
              << " of which met a damaged entry\n"
              << stats.out;
    if (bytesIn(cache()) > cap + cap / 4) throw std::runtime_error("the cache is far past its cap");
  }

 private:
  struct Slot {
    std::unique_ptr<Child> child;
    Clock::time_point start;
    bool killed = false;
    int workersKilled = 0;
  };

  int pick(std::size_t count) { return static_cast<int>(random_() % count); }
  [[nodiscard]] fs::path cache() const { return scratch_ / "cache"; }
  [[nodiscard]] Environment environment() const {
    return {{"KILN_CACHE_DIR", cache()},
            {"KILN_CACHE_MAX_SIZE", std::to_string(cap)},
            {"TMPDIR", scratch_.path()},
            {"OMP_WAIT_POLICY", "passive"}};
  }
  std::vector<std::string> command(int first, int count) {
    return {built("kiln-probe"), pick(2) == 0 ? "run" : "prefetch", device_, std::to_string(first),
            std::to_string(count)};
  }

  // Checks the processes that have ended, and says whether any still runs.
  bool tend(bool restart) {
    for (Slot& slot : slots_) {
      if (const auto ended = slot.child ? slot.child->poll() : std::nullopt) {
        if (ended->status != 0 && !(slot.killed && ended->status == 128 + SIGKILL)) {
          throw std::runtime_error("a survivor ended with status " + std::to_string(ended->status) +
                                   ": " + ended->err);
        }
        finished_ += ended->status == 0 ? 1 : 0;
        warned_ += ended->status == 0 && ended->err.find("damaged") != std::string::npos ? 1 : 0;
        slot = {};
      }
      if (slot.child && Clock::now() - slot.start > 3min)
        throw std::runtime_error("a process hangs");
      if (!slot.child && restart)
        slot = {std::make_unique<Child>(command(pick(kernels - 2), 3), environment()),
                Clock::now()};
    }
    return std::ranges::any_of(slots_, [](const Slot& slot) { return slot.child != nullptr; });
  }

  // One worker for each process at most: a recipe that loses two counts as crashing the compiler.
  void kill() {
    Slot& slot = slots_[pick(slots_.size())];
    if (slot.killed) return;
    const auto children = childrenOf(slot.child->pid());
    if (!children.empty() && pick(2) == 0 && slot.workersKilled++ == 0 &&
        readFile("/proc/" + std::to_string(children[0]) + "/comm").starts_with("kiln-worker")) {
      ::kill(children[0], SIGKILL);
    } else {
      slot.child->signal(SIGKILL);
      slot.killed = true;
    }
    ++kills_;
  }

  void corrupt() {
    std::vector<fs::path> files = entriesIn(cache());
    if (files.empty()) return;
    const std::string another = readFile(files[pick(files.size())]);
    files.push_back(cache() / "v1/usage.kiln");
    const fs::path& path = files[pick(files.size())];
    std::string bytes = readFile(path);
    if (bytes.empty()) return;
    switch (pick(5)) {
      case 0: bytes.resize(pick(bytes.size())); break;
      case 1: bytes.append(1 + pick(100), 'x'); break;
      case 2: bytes[pick(bytes.size())] ^= 1; break;
      case 3: bytes = another; break;
      default: bytes.clear();
    }
    // In place, under its readers. A file that was just evicted is not brought back.
    if (std::ofstream file(path, std::ios::binary | std::ios::in); file << bytes << std::flush) {
      std::error_code gone;
      fs::resize_file(path, bytes.size(), gone);
      ++corruptions_;
    }
  }

  Scratch scratch_;
  std::string device_;
  std::mt19937 random_;
  std::vector<Slot> slots_;
  int kills_ = 0;
  int corruptions_ = 0;
  int finished_ = 0;
  int warned_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  std::map<std::string, std::string> flags{
      {"--processes", "32"}, {"--faults", "1000"}, {"--device", "host"}, {"--seed", "1"}};
  for (int i = 1; i < argc; i += 2) {
    if (i + 1 == argc || !flags.contains(argv[i]))
      throw std::runtime_error("the flags are --processes, --faults, --device and --seed");
    flags[argv[i]] = argv[i + 1];
  }
  Stress(flags).run(std::stoi(flags["--faults"]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "kiln-stress: " << error.what() << '\n';
  return 1;
}
