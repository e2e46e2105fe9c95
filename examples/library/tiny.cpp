#include "tiny.hpp"

#include <kiln/opencl.hpp>

#include "kernels/scale.hpp"
#ifdef TINY_HAS_BUNDLE
#include "bundles/ready.hpp"
#endif

struct Tiny::State {
  kiln::Engine engine;
  kiln::Device device;
};

Tiny::Tiny(const cl::Context& context) : state_(std::make_unique<State>()) {
  auto& [engine, device] = *state_;
#ifdef TINY_HAS_BUNDLE
  engine.addBundle(bundles::ready);  // from "bundles/ready.hpp"
#endif
  device = kiln::opencl::adopt(engine, context);
}

Tiny::~Tiny() = default;

void Tiny::scale(cl::CommandQueue& queue, const cl::Buffer& y, std::size_t count,
                 float factor) const {
  const kiln::opencl::Kernel kernel =
      state_->device.getKernel("scale", kernels::scale, {}, {kiln::define("T", kiln::type<float>)});
  kernel(cl::EnqueueArgs(queue, cl::NDRange(count)), y, factor);
}

std::string Tiny::report() const {
  const kiln::Stats stats = state_->engine.stats();
  return std::to_string(stats.compiles) + " compiled, " + std::to_string(stats.diskHits) +
         " from disk, " + std::to_string(stats.bundleHits) + " from a bundle";
}
