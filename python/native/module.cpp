#include "bindings.hpp"
#include "callable.hpp"
#include "stream_in_use.hpp"
#include "waits.hpp"

NB_MODULE(_core, module) {
  using namespace kiln::python;
  // A daemon thread may still have objects when the interpreter exits.
  nb::set_leak_warnings(false);
  translateErrors();
  bindEngines(module);
  bindStreams(module);
  bindCallable(module);
  bindKernels(module);
  bindCupy(module);

  module.attr("version") = kiln::version();
  module.def("set_hooks", [](nb::object hooks) { hooksModule() = hooks.release(); });
  module.def("finish_at_exit", [] {
    StreamInUse::finishAtExit();
    deliverLogs();
  });
  module.def("forget_after_fork", StreamInUse::forgetAfterFork);
  Py_AtExit(endInterruptibleWork);
}
