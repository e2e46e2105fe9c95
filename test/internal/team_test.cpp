#include "backends/host/team.hpp"

#include <gtest/gtest.h>
#include <omp.h>

#include <atomic>
#include <numeric>
#include <thread>

#include "../support/process.hpp"

namespace kiln::detail::host {
namespace {

// Launches of which each reads what other blocks wrote in the one before.
class Chain {
 public:
  static constexpr int blocks = 61;
  static constexpr int launches = 300;

  Chain() {
    std::iota(rows_[0].begin(), rows_[0].end(), 1U);
    for (int i = 0; i < launches; ++i) {
      args_[i] = {this, &rows_[i], &rows_[i + 1]};
      grids.push_back({entry, {{blocks, 1, 1}, {1, 1, 1}, args_[i].data()}});
    }
  }

  void expectRight() const {
    Row row = rows_[0];
    for (int i = 0; i < launches; ++i) {
      const Row before = row;
      for (int block = 0; block < blocks; ++block) row[block] = next(before, block);
    }
    EXPECT_EQ(rows_.back(), row);
    EXPECT_EQ(blocksRun, blocks * launches);
  }

  std::vector<Grid> grids;
  std::atomic<int> blocksRun = 0;
  std::function<void(int blocksSoFar)> inEachBlock = [](int) {};

 private:
  using Row = std::array<unsigned, blocks>;

  static unsigned next(const Row& row, long long block) {
    return 3 * row[block] + row[(block + blocks / 2) % blocks];
  }
  static void entry(const kiln_host::Launch* launch, long long first, long long end) {
    auto& chain = *static_cast<Chain*>(const_cast<void*>(launch->args[0]));
    const auto& from = *static_cast<const Row*>(launch->args[1]);
    auto& to = *static_cast<Row*>(const_cast<void*>(launch->args[2]));
    for (long long block = first; block < end; ++block) {
      chain.inEachBlock(chain.blocksRun++);
      to[block] = next(from, block);
    }
  }

  std::vector<Row> rows_{launches + 1};
  std::vector<std::array<const void*, 3>> args_{launches};
};

TEST(HostTeams, KeepLaunchesInOrderWhileThreadsStallAndSleep) {
  Chain chain;
  chain.inEachBlock = [](int blocksSoFar) {
    if (blocksSoFar % 499 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(3));
  };
  EXPECT_TRUE(runGrids(chain.grids, [] {}).ok());
  chain.expectRight();
}

TEST(HostTeams, GoOnWithoutAThreadThatHasLostItsCore) {
  constexpr int allButTheLast = Chain::blocks * (Chain::launches - 1);
  Chain chain;
  int runMeanwhile = 0;
  bool isAlone = false;
  const auto stayAway = [&] {
    isAlone = omp_get_num_threads() == 1;
    test::eventually([&] { return isAlone || chain.blocksRun >= allButTheLast; });
    runMeanwhile = chain.blocksRun;
  };
  EXPECT_TRUE(runGrids(chain.grids, stayAway).ok());
  chain.expectRight();
  if (isAlone) GTEST_SKIP() << "the team has one thread";
  EXPECT_GE(runMeanwhile, allButTheLast);
}

}  // namespace
}  // namespace kiln::detail::host
