#pragma once

#include <kiln/kiln.hpp>

#include "examples/demo/picture.hpp"

namespace demo {

struct Result {
  Picture picture;           ///< The input, with its background in blue.
  double kernelsMs = 0;      ///< Until every kernel was loaded.
  double firstResultMs = 0;  ///< Until the result was on the host, kernels included.
};

/// Finds the background of `input`: makes it grey, blurs it, and floods from a corner as far as the
/// mean brightness. Throws if any step differs from plain C++.
Result markBackground(const kiln::Device& device, const Picture& input);

}  // namespace demo
