// Prices a million options in one fused kernel, and checks them against plain C++.
// Usage: example-black-scholes [DEVICE]

#include "examples/black_scholes.hpp"

#include <cmath>
#include <iostream>
#include <random>

namespace ka = kiln::array;

int main(int argc, char** argv) try {
  constexpr float rate = 0.02F;
  constexpr float volatility = 0.3F;
  std::mt19937 random(std::random_device{}());
  const auto between = [&](float low, float high) {
    std::vector<float> values(1'000'000);
    for (float& value : values) value = std::uniform_real_distribution(low, high)(random);
    return values;
  };
  const auto spot = between(5, 30);
  const auto strike = between(1, 100);
  const auto years = between(0.25, 10);

  const kiln::Engine engine;
  const kiln::Stream stream =
      (argc > 1 ? engine.device(argv[1]) : engine.defaultDevice()).createStream();
  const Prices prices = blackScholes(ka::fromHost(stream, spot), ka::fromHost(stream, strike),
                                     ka::fromHost(stream, years), rate, volatility);
  const std::vector<float> call = prices.call.toHost<float>();
  const std::vector<float> put = prices.put.toHost<float>();

  for (std::size_t i = 0; i < spot.size(); ++i) {
    const auto normal = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
    const double spread = volatility * std::sqrt(double{years[i]});
    const double discounted = strike[i] * std::exp(-double{rate} * years[i]);
    const double d1 = std::log(spot[i] / discounted) / spread + spread / 2;
    const double error =
        std::abs(call[i] - (spot[i] * normal(d1) - discounted * normal(d1 - spread))) +
        std::abs(put[i] - (discounted * normal(spread - d1) - spot[i] * normal(-d1)));
    if (!(error < 1e-3))
      throw std::runtime_error("option " + std::to_string(i) + " is off by " +
                               std::to_string(error));
  }
  std::cout << "The mean call costs " << (ka::sum(prices.call) / call.size()).toHost<float>()[0]
            << " on " << stream.device().info().id << ".\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
