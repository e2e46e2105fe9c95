#include "examples/demo/pipeline.hpp"

#include <chrono>
#include <cmath>
#include <numeric>

#include "kernels/reference.hpp"

namespace demo {
namespace {

using Floats = operations::Operations<float>;
using operations::Size;

struct Stages {
  std::vector<float> blurred;
  std::vector<float> transposed;
  std::vector<unsigned char> background;  // Transposed, as the picture that was flooded.
  float mean = 0;
  float low = 0;
  float high = 0;
};

float weightOf(const Picture& picture, std::size_t plane) {
  return picture.planes.size() == 1 ? 1 : std::array{0.2126F, 0.7152F, 0.0722F}.at(plane);
}

std::vector<float> gaussian() {
  constexpr std::array<float, 5> binomial{1, 4, 6, 4, 1};
  std::vector<float> filter;
  for (const float row : binomial) {
    for (const float column : binomial) filter.push_back(row * column / 256);
  }
  return filter;
}

Stages runOnDevice(kiln::Stream& stream, const Picture& input) {
  const std::size_t pixels = input.size.pixels();
  Floats floats(stream);
  auto plane = stream.allocate<float>(pixels);
  auto grey = stream.allocate<float>(pixels);
  stream.fill(grey, 0);
  for (std::size_t i = 0; i < input.planes.size(); ++i) {
    stream.copy(input.planes[i], plane);
    floats.saxpy(grey, plane, weightOf(input, i));
  }

  auto filter = stream.allocate<float>(gaussian().size());
  auto blurred = stream.allocate<float>(pixels);
  auto transposed = stream.allocate<float>(pixels);
  stream.copy(gaussian(), filter).fill(blurred, NAN).fill(transposed, NAN);
  floats.convolve(blurred, grey, input.size, filter);
  floats.transpose(transposed, blurred, input.size);

  Stages stages{std::vector<float>(pixels), std::vector<float>(pixels),
                std::vector<unsigned char>(pixels)};
  stages.mean = floats.sum(blurred) / static_cast<float>(pixels);
  stream.copy(blurred, stages.blurred).copy(transposed, stages.transposed);
  const bool darkCorner = stages.blurred[0] <= stages.mean;
  stages.low = darkCorner ? -1 : stages.mean;
  stages.high = darkCorner ? stages.mean : 2;

  auto background = stream.allocate<unsigned char>(pixels);
  floats.floodFill(background, transposed, {input.size.height, input.size.width}, 0, stages.low,
                   stages.high);
  stream.copy(background, stages.background).sync();
  return stages;
}

void check(const Picture& input, const Stages& stages) {
  const auto require = [](bool holds, const std::string& step) {
    if (!holds) throw std::runtime_error(step + " differs from plain C++");
  };
  std::vector<double> grey(input.size.pixels());
  for (std::size_t i = 0; i < input.planes.size(); ++i) {
    for (std::size_t at = 0; at < grey.size(); ++at)
      grey[at] += double{weightOf(input, i)} * input.planes[i][at];
  }
  const auto blurred = reference::convolve(grey, input.size, gaussian(), Floats::filterRadius);
  require(std::ranges::equal(blurred, stages.blurred,
                             [](double a, float b) { return std::abs(a - b) < 1e-5; }),
          "the blurred picture");
  const double mean =
      std::accumulate(blurred.begin(), blurred.end(), 0.0) / static_cast<double>(blurred.size());
  require(std::abs(mean - stages.mean) < 1e-2, "the mean");
  require(reference::transpose(stages.blurred, input.size) == stages.transposed, "the transpose");
  require(reference::floodFill(stages.transposed, {input.size.height, input.size.width}, 0,
                               stages.low, stages.high) == stages.background,
          "the flood fill");
}

}  // namespace

Result markBackground(const kiln::Device& device, const Picture& input) {
  kiln::Stream stream = device.createStream();
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
  };

  Result result;
  for (const kiln::KernelFuture& kernel : Floats(stream).prefetch()) kernel.get();
  result.kernelsMs = elapsed();
  const Stages stages = runOnDevice(stream, input);
  result.firstResultMs = elapsed();
  check(input, stages);

  const auto background =
      reference::transpose(stages.background, {input.size.height, input.size.width});
  result.picture = input;
  result.picture.planes.resize(3, input.planes[0]);
  for (std::size_t plane = 0; plane < 3; ++plane) {
    for (std::size_t at = 0; at < background.size(); ++at) {
      if (background[at] != 0)
        result.picture.planes[plane][at] = std::array{0.1F, 0.3F, 0.8F}.at(plane);
    }
  }
  return result;
}

}  // namespace demo
