// A program that carries its own kernels.

#include <iostream>
#include <kiln/kiln.hpp>

#include "bundles/app.hpp"
#include "kernels/saxpy.hpp"

int main() {
  kiln::Engine engine;
  engine.addBundle(bundles::app);  // from "bundles/app.hpp"
  static_cast<void>(engine.device("host").getKernel("saxpy", kernels::saxpy,
                                                    kiln::templateArgs(kiln::type<float>, 4)));
  std::cout << engine.stats().bundleHits << " from the bundle\n";
}
