// Cools a plate by the heat equation, with one fused kernel a step, and checks it against the exact
// solution. Usage: example-heat [DEVICE]

#include <cmath>
#include <iostream>
#include <kiln/array.hpp>
#include <numbers>

namespace ka = kiln::array;

int main(int argc, char** argv) try {
  constexpr int n = 130;
  constexpr int steps = 500;
  constexpr float alpha = 0.2F;
  const kiln::Engine engine;
  const kiln::Stream stream =
      (argc > 1 ? engine.device(argv[1]) : engine.defaultDevice()).createStream();

  // Half a wave along each side, which keeps its form as it fades. The edges stay at 0.
  const double angle = std::numbers::pi / (n - 1);
  std::vector<float> values(n);
  for (int i = 0; i < n; ++i) values[i] = static_cast<float>(std::sin(angle * i));
  const ka::Array start = ka::fromHost(stream, values, {n, 1}) * ka::fromHost(stream, values, {n});

  const auto inner = [&](const ka::Array& plate, int down, int right) {
    return ka::slice(ka::slice(plate, 0, 1 + down, n - 1 + down), 1, 1 + right, n - 1 + right);
  };
  ka::Array now = ka::copy(start);
  ka::Array next = ka::copy(start);
  for (int step = 0; step < steps; ++step) {
    const ka::Array around =
        inner(now, -1, 0) + inner(now, 1, 0) + inner(now, 0, -1) + inner(now, 0, 1);
    ka::assign(inner(next, 0, 0), (1 - 4 * alpha) * inner(now, 0, 0) + alpha * around);
    std::swap(now, next);
  }

  const double fading = std::pow(1 - 4 * alpha * (1 - std::cos(angle)), steps);
  const float error = ka::max(ka::abs(now - fading * start)).toHost<float>()[0];
  std::cout << "After " << steps << " steps the middle is at " << ka::max(now).toHost<float>()[0]
            << ", off by at most " << error << ".\n";
  return error < 1e-4 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
