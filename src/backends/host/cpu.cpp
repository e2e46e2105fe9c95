#include "backends/host/cpu.hpp"

#include <algorithm>
#include <array>

#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/hasher.hpp"
#include "support/process_life.hpp"
#include "support/text.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#else
#include <sys/auxv.h>
#include <sys/utsname.h>
#endif

namespace kiln::detail::host {
namespace {

#ifdef __x86_64__

constexpr std::string_view nativeOption = "-march=native";
constexpr std::array<std::string_view, 4> levels{"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};

std::array<unsigned, 4> cpuid(unsigned leaf, unsigned subleaf = 0) {
  std::array<unsigned, 4> r{};
  __get_cpuid_count(leaf, subleaf, r.data(), &r[1], &r[2], &r[3]);
  return r;
}

std::string describeCpu() {
  const auto basic = cpuid(1);
  const auto extended = cpuid(7);
  // Left out: the stepping, the core's own number, and the bits that microcode updates change.
  constexpr unsigned instructionsInEdx = 0x03C1'410CU;
  Hasher hasher;
  hasher.add(cpuid(0)[1]).add(basic[0] >> 4U).add(basic[2] & 0x7FFF'FFFFU);
  hasher.add(extended[1]).add(extended[2]).add(extended[3] & instructionsInEdx).add(cpuid(7, 1)[0]);
  hasher.add(cpuid(0x8000'0001)[2]).add(cpuid(0xD)[0]);
  return fmt::format("x86-64-cpu-{:012x}", hasher.digest().low >> 16U);
}

bool supportsLevel(std::size_t level) {
  const std::array<bool, 4> adds{
      true, __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt"),
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
          __builtin_cpu_supports("bmi2"),
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")};
  return std::ranges::all_of(std::span(adds).first(level + 1), std::identity());
}

#else

constexpr std::string_view nativeOption = "-mcpu=native";
constexpr std::array<std::string_view, 0> levels{};

std::string describeCpu() {
  utsname system{};
  uname(&system);
  std::string model;
  quietly([&] {
    model = readFile("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", 65536);
  });
  const Digest digest =
      Hasher().add(getauxval(AT_HWCAP)).add(getauxval(AT_HWCAP2)).add(model).digest();
  return fmt::format("{}-cpu-{:012x}", system.machine, digest.low >> 16U);
}

bool supportsLevel(std::size_t /*level*/) { return false; }

#endif

}  // namespace

const std::string& nativeTarget() {
  static Immortal<std::string> target(describeCpu());
  return *target;
}

std::string cpuName() {
  std::string name;
#ifdef __x86_64__
  for (unsigned leaf = 0x8000'0002; leaf <= 0x8000'0004; ++leaf) {
    name.append(reinterpret_cast<const char*>(cpuid(leaf).data()), 16);
  }
  name = std::string(trim(name.substr(0, name.find('\0'))));
#endif
  return name.empty() ? "CPU" : name;
}

std::string architectureOption(std::string_view target) {
  if (target == nativeTarget()) return std::string(nativeOption);
  if (std::ranges::count(levels, target) != 0) return fmt::format("-march={}", target);
  fail(ErrorCode::invalidArgument,
       "cannot compile for host:{} here: the targets are host, for this CPU, and on x86-64 "
       "host:x86-64 to host:x86-64-v4",
       abbreviate(target));
}

std::optional<int> rankTarget(std::string_view target) {
  if (target == nativeTarget()) return 100;
  const auto level = static_cast<std::size_t>(std::ranges::find(levels, target) - levels.begin());
  if (level == levels.size() || !supportsLevel(level)) return std::nullopt;
  return static_cast<int>(level);
}

}  // namespace kiln::detail::host
