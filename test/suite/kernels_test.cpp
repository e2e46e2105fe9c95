// The kernels in kernels/, against plain C++, for several element types.

#include <numeric>

#include "kernels/reference.hpp"
#include "support/fixture.hpp"

namespace test {
namespace {

class Kernels : public OnEveryDevice {
 protected:
  // Whole numbers keep the arithmetic exact in every type.
  template <class T>
  static std::vector<T> numbers(std::size_t count, int limit) {
    const auto whole = randomValues<int>(count, limit);
    return {whole.begin(), whole.end()};
  }

  template <class T>
  void checkAll() {
    constexpr operations::Size size{67, 45};
    operations::Operations<T> run(stream);
    static_cast<void>(run.prefetch());
    auto image = numbers<T>(size.pixels(), 10);
    std::fill_n(&image[1490], 20, 0);  // So that the flood fill has somewhere to go.
    const auto in = toDevice(image);

    auto y = numbers<T>(size.pixels(), 10);
    auto out = toDevice(y);
    run.saxpy(out, in, 3);
    for (std::size_t i = 0; i < y.size(); ++i) y[i] += 3 * image[i];
    EXPECT_EQ(toHost(out), y);

    EXPECT_EQ(run.sum(in), std::accumulate(image.begin(), image.end(), T{}));

    stream.fill(out, 99);
    run.transpose(out, in, size);
    EXPECT_EQ(toHost(out), reference::transpose(image, size));

    for (int round = 0; round < 2; ++round) {
      const auto filter = numbers<T>(25, 5);
      stream.fill(out, -1);
      run.convolve(out, in, size, toDevice(filter));
      EXPECT_TRUE(std::ranges::equal(toHost(out), reference::convolve(image, size, filter, 2)));
    }

    auto filled = toDevice(std::vector<unsigned char>(size.pixels(), 9));
    const auto expected = reference::floodFill<T>(image, size, 1500, 0, 6);
    const int rounds = run.floodFill(filled, in, size, 1500, 0, 6);
    EXPECT_EQ(toHost(filled), expected);
    EXPECT_GT(rounds, 2);
  }
};
INSTANTIATE_TEST_SUITE_P(Suite, Kernels, everyDevice(), nameOfParameter);

TEST_P(Kernels, MatchPlainCppOnFloat) { checkAll<float>(); }
TEST_P(Kernels, MatchPlainCppOnDouble) { checkAll<double>(); }
TEST_P(Kernels, MatchPlainCppOnInt) { checkAll<int>(); }

}  // namespace
}  // namespace test
