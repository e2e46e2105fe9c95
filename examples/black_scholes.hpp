#pragma once

#include <kiln/array.hpp>
#include <numbers>

/// The prices of European options.
struct Prices {
  kiln::array::Array call;
  kiln::array::Array put;
};

/// One kernel computes both, and what they share only once.
inline Prices blackScholes(const kiln::array::Array& spot, const kiln::array::Array& strike,
                           const kiln::array::Array& years, float rate, float volatility) {
  namespace ka = kiln::array;
  const auto normal = [](const ka::Array& x) {
    return 0.5 + 0.5 * ka::erf(x * (1 / std::numbers::sqrt2));
  };
  const ka::Array spread = volatility * ka::sqrt(years);
  const ka::Array d1 =
      (ka::log(spot / strike) + (rate + volatility * volatility / 2) * years) / spread;
  const ka::Array discounted = strike * ka::exp(-rate * years);
  const ka::Array call = spot * normal(d1) - discounted * normal(d1 - spread);
  const ka::Array put = call - spot + discounted;
  ka::evaluate({call, put});
  return {call, put};
}
