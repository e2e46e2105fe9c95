#include "examples/demo/picture.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>

namespace demo {
namespace {

constexpr long mostPixels = 1L << 27;

void skipComment(std::istream& in) {
  for (int c = in.get(); in && c != '\n' && c != '\r';) c = in.get();
}

// The next number of a header or of a plain picture, past comments; -1 if there is none.
long readNumber(std::istream& in) {
  while ((in >> std::ws).peek() == '#') skipComment(in);
  long number = -1;
  return in >> number ? number : -1;
}

long readRawSample(std::istream& in, bool wide) {
  long sample = in.get();
  if (wide) sample = sample * 256 + in.get();
  return in ? sample : -1;
}

}  // namespace

Picture generatePicture() {
  Picture picture{{960, 540}, {{}, {}, {}}};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same picture each time.
  std::uniform_real_distribution<float> noise(0, 0.2F);
  for (int y = 0; y < picture.size.height; ++y) {
    for (int x = 0; x < picture.size.width; ++x) {
      const int cell = x / 240 + y / 270 * 4;
      const double radius = std::hypot(x % 240 - 120, y % 270 - 135);
      const bool gap = cell % 3 == 1 && std::abs(y % 270 - 135) < 12;  // The fill leaks in here.
      const bool bright = radius < 25 || (radius > 70 && radius < 100 && !gap);
      for (int plane = 0; plane < 3; ++plane) {
        const float colour = (cell + 1) >> plane & 1 ? 0.8F : 0.55F;
        picture.planes[plane].push_back((bright ? colour : 0.05F) + noise(random));
      }
    }
  }
  return picture;
}

Picture readPicture(const std::string& path) {
  const auto refuse = [&](const std::string& reason) {
    return std::runtime_error(path + ' ' + reason);
  };
  std::ifstream in(path, std::ios::binary);
  if (!in) throw refuse("cannot be read");
  const int kind = in.get() == 'P' ? in.get() - '0' : 0;
  if (kind != 2 && kind != 3 && kind != 5 && kind != 6)
    throw refuse("is not a PGM or a PPM (P2, P3, P5 or P6)");

  const long width = readNumber(in);
  const long height = readNumber(in);
  const long white = readNumber(in);
  if (width < 1 || height < 1 || white < 1 || white > 65535)
    throw refuse("has no valid width, height and maximum");
  if (width > mostPixels / height || std::max(width, height) > 500'000) {
    throw refuse("has more than 2^27 pixels, or a side of more than 500,000");
  }
  if (in.peek() == '#')
    skipComment(in);
  else
    in.get();

  Picture picture{{static_cast<int>(width), static_cast<int>(height)}, {}};
  picture.planes.resize(kind % 3 == 0 ? 3 : 1);
  for (long pixel = 0; pixel < width * height; ++pixel) {
    for (std::vector<float>& plane : picture.planes) {
      const long sample = kind < 5 ? readNumber(in) : readRawSample(in, white > 255);
      if (sample < 0 || sample > white)
        throw refuse("is cut short or has a wrong value at pixel " + std::to_string(pixel));
      plane.push_back(static_cast<float>(sample) / static_cast<float>(white));
    }
  }
  return picture;
}

void writePicture(const std::string& path, const Picture& picture) {
  std::ofstream out(path, std::ios::binary);
  out << (picture.planes.size() == 3 ? "P6\n" : "P5\n") << picture.size.width << ' '
      << picture.size.height << "\n255\n";
  for (std::size_t pixel = 0; pixel < picture.size.pixels(); ++pixel) {
    for (const std::vector<float>& plane : picture.planes) {
      out.put(static_cast<char>(std::lround(std::clamp(plane[pixel], 0.0F, 1.0F) * 255)));
    }
  }
  if (!out.flush()) throw std::runtime_error("cannot write " + path);
}

}  // namespace demo
