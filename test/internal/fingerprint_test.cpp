#include "support/fingerprint.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include "support/scratch.hpp"

namespace kiln::detail {
namespace {

TEST(Fingerprint, SeesAWriteThatKeepsTheSizeAndTheDate) {
  namespace fs = std::filesystem;
  const test::Scratch scratch;
  const fs::path file = test::writeFile(scratch / "compiler", "one");
  const auto date = fs::last_write_time(file);
  const auto fingerprintWith = [&](const char* text) {
    std::fstream(file, std::ios::in | std::ios::out) << text;
    fs::last_write_time(file, date);
    return fingerprint(test::textOf(file));
  };
  const auto first = fingerprint(test::textOf(file));
  const auto second = fingerprintWith("two");
  EXPECT_NE(second, first);
  std::this_thread::sleep_for(std::chrono::milliseconds(3100));  // Now its hash may be kept.
  EXPECT_EQ(fingerprint(test::textOf(file)), second);
  EXPECT_EQ(fingerprintWith("one"), first);
}

}  // namespace
}  // namespace kiln::detail
