#include "bindings.hpp"
#include "callable.hpp"
#include "device/device_state.hpp"
#include "kernel/kernel_access.hpp"
#include "sizes.hpp"
#include "support/log.hpp"
#include "tuning.hpp"
#include "waits.hpp"

namespace kiln::python {
namespace {

using namespace nb::literals;
using DevicePtr = std::shared_ptr<DeviceInUse>;

Scalar scalarOfFormat(std::string_view format, std::size_t size) {
  return Element::ofFormat(format, size).scalar();
}

MemoryObject variableOf(const Kernel& kernel, std::string_view name) {
  return {withoutLock([&] { return kernel.getVariable<std::byte>(name); }),
          std::make_shared<Kernel>(kernel),
          {}};
}

void bindRequests(nb::module_& module) {
  nb::class_<Source>(module, "Source")
      .def("__init__", [](Source* self, const nb::bytes& name, const nb::bytes& text) {
        new (self) Source(std::string(textIn(name)), std::string(textIn(text)));
      });
  nb::class_<Value>(module, "Value")
      .def_static("text", [](std::string_view text) { return Value(text); })
      .def_static("scalar_type",
                  [](std::string_view format, std::size_t size) {
                    return Value::typeOf(scalarOfFormat(format, size));
                  })
      .def_static("number", [](std::string_view format, const nb::bytes& bytes) {
        return Value::numberAt(scalarOfFormat(format, bytes.size()), bytes.data());
      });
  nb::class_<Option>(module, "Option")
      .def_static("raw", [](std::string_view text) { return Option(text); })
      .def_static("define",
                  [](std::string_view name, const Value& value) { return define(name, value); })
      .def_static("include_dir",
                  [](const std::filesystem::path& folder) { return includeDir(folder); })
      .def_static("header", &header)
      .def_static("link", [](const Source& source, const std::vector<Option>& options) {
        return link(source, options);
      });
  nb::class_<KernelRequest>(module, "Request")
      .def(nb::init<std::string, const std::vector<Source>&, const std::vector<Value>&,
                    const std::vector<Option>&>());
}

void bindKernel(nb::module_& module) {
  [[maybe_unused]] const nb::class_<Kernel> opaque(module, "LoadedKernel");
  nb::class_<KernelObject>(module, "Kernel")
      .def("__init__",
           [](KernelObject* self, DevicePtr device, const KernelRequest& request, bool wait,
              bool anyLayout, bool likeCupy) {
             new (self) KernelObject(std::move(device), request, wait, {anyLayout, likeCupy});
           })
      .def("__init__",
           [](KernelObject* self, DevicePtr device, const Kernel& kernel,
              const std::optional<StreamObject>& stream, bool anyLayout, bool likeCupy) {
             new (self) KernelObject(std::move(device), kernel, {anyLayout, likeCupy},
                                     stream ? stream->inUse : nullptr);
           })
      .def("is_ready", &KernelObject::isReady)
      .def("handle",
           [](KernelObject& self) { return reinterpret_cast<std::uintptr_t>(self.built().get()); })
      .def("build_info",
           [](KernelObject& self) {
             const BuildInfo info = self.built().buildInfo();
             return std::pair(static_cast<int>(info.origin), info.log);
           })
      .def("suggest_block_size",
           [](KernelObject& self, std::size_t sharedBytes) {
             return self.built().suggestBlockSize(sharedBytes);
           })
      .def("variable", [](KernelObject& self, std::string_view name) {
        return variableOf(self.built(), name);
      });
  module.attr("launch") = nb::cpp_function(
      [](nb::handle self, const nb::args& arguments, nb::handle grid, nb::handle block,
         nb::handle stream, std::size_t sharedBytes, nb::handle cluster, bool cooperative) {
        const nb::object kernel = kernelOf(self);
        nb::cast<KernelObject&>(kernel).launch(
            {readSizes(grid, "grid"), readSizes(block, "block"), sharedBytes,
             cluster.is_none() ? Dim3() : readSizes(cluster, "cluster"), cooperative},
            stream, itemsOf(arguments));
      },
      nb::name("__call__"), "self"_a, "arguments"_a, "grid"_a, "block"_a, "stream"_a = nb::none(),
      "shared_bytes"_a = 0, "cluster"_a = nb::none(), "cooperative"_a = false);
}

void bindProgram(nb::module_& module) {
  module.def("prefetch_program", [](const DeviceInUse& on, const KernelRequest& build,
                                    const std::vector<std::string>& names) {
    detail::Access::shared(on.device)->services->runInBackground([=, device = on.device] {
      detail::tryOrLog("build a program ahead of its use", [&] {
        static_cast<void>(device.getProgram(build.sources, names, build.options));
      });
    });
  });
  nb::class_<Program>(module, "Program")
      .def("__init__",
           [](Program* self, const DeviceInUse& on, const KernelRequest& build,
              const std::vector<std::string>& names) {
             new (self) Program(interruptibly([=, device = on.device] {
               return device.getProgram(build.sources, names, build.options);
             }));
           })
      .def("names", &Program::kernelNames)
      .def("log", [](const Program& self) { return self.buildInfo().log; })
      .def("kernel",
           [](const Program& self, std::string_view name) {
             return withoutLock([&] { return self.getKernel(name); });
           })
      .def("variable", [](const Program& self, std::string_view name) {
        return variableOf(detail::KernelAccess::kernel(detail::KernelAccess::handle(self)), name);
      });
}

}  // namespace

void bindKernels(nb::module_& module) {
  bindRequests(module);
  bindKernel(module);
  bindProgram(module);
  module.def(
      "tune",
      [](DeviceInUse& device, nb::handle stream, const KernelRequest& request,
         const std::string& problemClass, const std::map<std::string, std::vector<int>>& defines,
         const nb::list& blocks, double tolerance, const nb::list& outputs, const nb::list& updated,
         const nb::object& launch, const nb::object& reference) {
        Tuning tuning{request, problemClass, defines, {}};
        for (const nb::handle block : blocks) tuning.blocks.push_back(readSizes(block, "blocks"));
        tuning.tolerance = tolerance;
        const Tuned tuned = tuneFromPython(
            device, stream, {std::move(tuning), outputs, updated, launch, reference});
        const Dim3 block = tuned.candidate.block;
        return nb::make_tuple(tuned.kernel, nb::make_tuple(block.x, block.y, block.z),
                              tuned.candidate.defines, static_cast<int>(tuned.origin));
      },
      "device"_a, "stream"_a.none(), "request"_a, "problem_class"_a, "defines"_a, "blocks"_a,
      "tolerance"_a, "outputs"_a, "updated"_a, "launch"_a, "reference"_a.none());
}

}  // namespace kiln::python
