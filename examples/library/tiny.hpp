#pragma once

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <memory>
#include <string>

/// A library that works in its caller's OpenCL context. Its users never see Kiln.
class Tiny {
 public:
  explicit Tiny(const cl::Context& context);
  ~Tiny();

  /// Queues multiplying the first `count` floats of `y` by `factor`.
  void scale(cl::CommandQueue& queue, const cl::Buffer& y, std::size_t count, float factor) const;
  /// Where its kernels came from.
  [[nodiscard]] std::string report() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};
