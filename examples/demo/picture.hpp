#pragma once

#include <string>
#include <vector>

#include "kernels/operations.hpp"

namespace demo {

/// A picture as one plane (grey) or three (red, green, blue) of values from 0 to 1.
struct Picture {
  operations::Size size;
  std::vector<std::vector<float>> planes;
};

/// Rings and discs on a noisy, dark ground.
Picture generatePicture();
/// Reads a PGM or a PPM, plain or raw, of 8 or 16 bits. Throws an error that names the cause.
Picture readPicture(const std::string& path);
/// Writes a raw PGM or PPM of 8 bits.
void writePicture(const std::string& path, const Picture& picture);

}  // namespace demo
