#include <numeric>

#include "support/fixture.hpp"

namespace test {
namespace {

KILN_ON_EVERY_DEVICE(Suite, Memory);

using Ints = kiln::DeviceArray<int>;
using Pinned = kiln::PinnedArray<int>;
using Vector = std::vector<int>;

// Mistakes that must not compile, each beside the call that does.
template <class From, class To>
constexpr bool copies = requires(kiln::Stream s, From& from, To& to) {
  s.copy(from, to);
};
template <class From, class To>
constexpr bool copiesAsync = requires(kiln::Stream s, From& from, To& to) {
  s.copyAsync(from, to);
};
template <class From, class To>
constexpr bool crosses = requires(From& from, To& to) {
  kiln::copy(from, to);
};
template <class To>
constexpr bool fills = requires(kiln::Stream s, To& to) {
  s.fill(to, 1);
  s.memset(to, 0);
};

static_assert(copies<const Vector, Ints> && copies<const Ints, Vector> &&
              copies<const Ints, Ints> && copies<Pinned, Ints>);
static_assert(!copies<std::vector<float>, Ints> && !copies<Ints, std::vector<unsigned>> &&
              !copies<kiln::DeviceArray<float>, Ints>);
static_assert(!copies<Vector, const Ints> && !copies<Ints, const Vector> &&
              !copies<Ints, kiln::DeviceSpan<const int>>);
static_assert(copiesAsync<const Pinned, Ints> && copiesAsync<Ints, kiln::PinnedSpan<int>> &&
              copiesAsync<Ints, Ints>);
static_assert(!copiesAsync<Vector, Ints> && !copiesAsync<Ints, Vector> &&
              !copiesAsync<Ints, std::span<int>>);
static_assert(!copiesAsync<Ints, const Pinned> && !copiesAsync<kiln::PinnedArray<float>, Ints>);
static_assert(crosses<const Ints, Ints> && !crosses<Ints, const Ints> &&
              !crosses<kiln::DeviceArray<float>, Ints>);
static_assert(fills<Ints> && !fills<const Ints>);
static_assert(std::movable<Ints> && !std::copyable<Ints> && std::movable<Pinned> &&
              !std::copyable<Pinned>);
static_assert(std::is_convertible_v<kiln::DeviceSpan<int>, kiln::DeviceSpan<const int>> &&
              !std::is_convertible_v<kiln::DeviceSpan<const int>, kiln::DeviceSpan<int>>);

TEST_P(Memory, DeviceSaysWhatItIs) {
  const kiln::DeviceInfo& info = device.info();
  EXPECT_EQ(info.id, GetParam());
  EXPECT_FALSE(info.name.empty() || info.platform.empty() || info.target.empty());
  EXPECT_TRUE(info.memoryBytes > 1 << 20 && info.computeUnits > 0 && info.maxBlockThreads >= 256);
  EXPECT_THAT(sharedEngine().devices(),
              testing::Contains(testing::Field(&kiln::DeviceInfo::id, GetParam())));
}

TEST_P(Memory, IsCopiedInEveryDirectionAtOffsets) {
  const auto values = randomValues<int>(1000);
  const Ints a = toDevice(values);
  Ints b = poisoned(1000);
  stream.copy(a.span().subspan(3, 5), b.span().subspan(11, 5))
      .copy(std::span(values).last(2), b.span().last(2));
  Vector expected(1000, poison);
  std::copy_n(&values[3], 5, &expected[11]);
  std::copy_n(&values[998], 2, &expected[998]);
  EXPECT_EQ(toHost(b), expected);
  EXPECT_THAT(toHost(a.span().subspan(997)), ElementsAre(values[997], values[998], values[999]));

  EXPECT_FAILS(invalidArgument, ("1000 elements", "7 elements"),
               stream.copy(values, b.span().first(7)));
  EXPECT_FAILS(invalidArgument, ("overlap"),
               stream.copy(b.span().first(7), b.span().subspan(6, 7)));
  EXPECT_FAILS(invalidArgument, ("1001", "1000"), a.span().first(1001));
  EXPECT_FAILS(invalidArgument, ("1001", "1000"), a.span().last(1001));
  EXPECT_FAILS(invalidArgument, ("1000"), a.span().subspan(2, SIZE_MAX));
}

TEST_P(Memory, IsFilledWithBytesAndValuesOfAnySize) {
  const auto check = [&](auto background, auto value) {
    std::vector expected(101, background);
    auto array = toDevice(expected);
    std::fill_n(&expected[3], 77, value);
    stream.fill(array.span().subspan(3, 77), value);
    EXPECT_EQ(toHost(array), expected);
  };
  check('a', 'b');
  check(short{1}, short{0x1234});
  check(1.0F, 2.5F);
  check(1.0, 1.0 / 3);
  check(std::array<char, 3>{}, std::array<char, 3>{1, 2, 3});
  check(std::array<int, 50>{1}, std::array<int, 50>{4, 5, 6});
  auto ints = poisoned(2);
  stream.memset(ints.span().last(1), 1);
  EXPECT_THAT(toHost(ints), ElementsAre(poison, 0x01010101));
}

TEST_P(Memory, PassesASpanAtAnOffsetOrNamesTheRule) {
  auto y = poisoned(4096);
  fill(1)({stream, 1, 32}, y.span().subspan(2048, 2), 2);
  EXPECT_THAT(toHost(y.span().subspan(2047, 4)), ElementsAre(poison, 1, 2, poison));
  const auto unaligned = [&] { fill(1)({stream, 1, 32}, y.span().subspan(3, 1), 1); };
  if (on("opencl")) {
    EXPECT_FAILS(invalidArgument, ("fill", "argument 1", "12 bytes", "multiple of"), unaligned());
  } else {
    unaligned();
    EXPECT_THAT(toHost(y.span().subspan(2, 3)), ElementsAre(poison, 1, poison));
  }
}

TEST_P(Memory, MayBeEmptyButNotTooLarge) {
  auto none = device.allocate<int>(0);
  auto pinned = device.allocatePinned<int>(0);
  Vector nothing;
  stream.copy(nothing, none).fill(none, 1).copyAsync(none, pinned).copy(none, nothing);
  kiln::copy(none, device.allocate<int>(0));
  fill(1)({stream, 1, 32}, none, 0);
  EXPECT_TRUE(stream.takeStatus().ok() && none.empty() && device.registerHost(nothing).empty());
  EXPECT_FAILS(outOfMemory, ("overflows"), device.allocate<double>(SIZE_MAX / 4));
  EXPECT_FAILS(outOfMemory, ("1.0 PiB", GetParam()), device.allocate<char>(std::size_t{1} << 50U));
}

TEST_P(Memory, MovesIsReleasedAndIsAdopted) {
  Ints first = toDevice(Vector{1, 2, 3});
  Ints second = std::move(first);
  EXPECT_TRUE(first.empty());  // NOLINT(bugprone-use-after-move): the state is specified.
  kiln::NativeHandle native = second.release();
  EXPECT_TRUE(second.empty());
  EXPECT_THAT(toHost(device.adopt<int>(native, 2)), ElementsAre(1, 2));
  device.releaseUnusedMemory();
  EXPECT_THAT(toHost(device.adopt<int>(native, 3, kiln::Ownership::take)), ElementsAre(1, 2, 3));
}

TEST_P(Memory, IsIndexedOnTheHostAlone) {
  Ints array = toDevice(Vector{1, 2, 3});
  if (on("host")) {
    array[1] = 10;
    EXPECT_EQ(std::accumulate(array.begin(), array.end(), 0), 14);
  } else {
    EXPECT_FAILS(invalidArgument, ("copy it first", GetParam()), array[0]);
  }
}

TEST_P(Memory, IsPinnedOwnedOrInPlace) {
  Vector registered = randomValues<int>(5000);
  const Vector values = registered;
  auto owned = device.allocatePinned<int>(5000);
  std::ranges::fill(owned, poison);
  auto array = poisoned(5000);
  {
    auto inPlace = device.registerHost(registered);
    EXPECT_EQ(inPlace.data(), registered.data());
    Gate gate(stream);
    stream.copyAsync(inPlace, array).copyAsync(array, owned);
    stream.fill(array, 4).copyAsync(array.span().first(2), inPlace.span().subspan(1, 2));
    EXPECT_EQ(owned[0], poison);
  }  // Unregistering waits for the copies.
  EXPECT_TRUE(std::ranges::equal(owned, values));
  EXPECT_THAT(Vector(&registered[0], &registered[4]), ElementsAre(values[0], 4, 4, values[3]));
  EXPECT_EQ(device.registerHost(registered).size(), 5000);
}

TEST_P(Memory, ThatIsDroppedStaysUnderQueuedWorkAndIsThenReused) {
  constexpr std::size_t size = 12345;
  const auto handleOf = [](const Ints& array) { return kiln::DevPtr(array).handle; };
  device.releaseUnusedMemory();
  auto result = poisoned(size);
  auto temporary = toDevice(Vector(size, 1));
  kiln::NativeHandle dropped = handleOf(temporary);
  kiln::Stream other = device.createStream();

  Gate gate(stream);
  stream.copy(temporary, result);
  temporary = {};  // If this waited, the test would hang.
  auto next = other.allocate<int>(size);
  EXPECT_NE(handleOf(next), dropped);
  kiln::NativeHandle ordered = handleOf(next);
  next = {};
  next = other.allocate<int>(size);
  EXPECT_EQ(handleOf(next), ordered);

  gate.open();
  EXPECT_EQ(toHost(result), Vector(size, 1));
  device.sync();
  EXPECT_EQ(handleOf(device.allocate<int>(size)), dropped);
}

TEST_P(Memory, IsCopiedToAndFromEveryOtherDevice) {
  for (const kiln::DeviceInfo& info : sharedEngine().devices()) {
    const auto values = randomValues<int>(5'000'000);
    auto here = toDevice(values);
    auto back = device.allocate<int>(values.size());
    auto there = sharedEngine().device(info.id).allocate<int>(values.size() + 5);
    stream.fill(back, poison).fill(here.span().first(1), -1);  // kiln::copy waits for these.
    kiln::copy(here, there.span().subspan(5));
    kiln::copy(there.span().last(values.size()), back);
    const auto seen = toHost(back);
    EXPECT_TRUE(seen[0] == -1 && std::equal(seen.begin() + 1, seen.end(), values.begin() + 1))
        << info.id;
    EXPECT_FAILS(invalidArgument, ("5000000", "5000005"), kiln::copy(here, there));
  }
}

}  // namespace
}  // namespace test
