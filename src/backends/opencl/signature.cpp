#include "backends/opencl/signature.hpp"

#include <array>
#include <map>

#include "backends/common/c_names.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::detail::opencl {
namespace {

using backend::Parameter;

bool lacksSize(const Parameter& parameter) {
  return parameter.kind == Parameter::Kind::value && parameter.size == 0;
}

// Most drivers refuse a value of the wrong size, which gives the right one away.
std::uint32_t sizeThatDriverTakes(const cl::Kernel& kernel, cl_uint index) {
  static constexpr std::array<std::byte, 4096> zeros{};
  std::uint32_t taken = 0;
  for (std::uint32_t size = 1; size <= zeros.size(); ++size) {
    if (clSetKernelArg(kernel(), index, size, zeros.data()) != CL_SUCCESS) continue;
    if (taken != 0) return 0;
    taken = size;
  }
  return taken;
}

// The compiler reports a kernel's required work-group size without a launch, so that carries the
// size and the class of each type out.
void askCompiler(std::map<std::string, Parameter>& types, const cl::Device& device,
                 const std::function<cl::Program(const std::string&)>& buildWith) {
  constexpr std::size_t integerClass = 1;
  constexpr std::size_t realClass = 8;
  std::string probes;
  std::size_t count = 0;
  for (const auto& [type, parameter] : types) {
    probes += fmt::format(
        "__attribute__((reqd_work_group_size(sizeof({0}), 2 + __builtin_classify_type(*({0}*)0), "
        "1)))"
        " __kernel void kiln_probe_{1}(void) {{}}\n",
        type, count++);
  }
  const cl::Program program = buildWith(probes);
  count = 0;
  for (auto& [type, parameter] : types) {
    const auto probe = create<cl::Kernel>("clCreateKernel", program,
                                          fmt::format("kiln_probe_{}", count++).c_str());
    const auto answer = probe.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(device);
    parameter.size = static_cast<std::uint32_t>(answer[0]);
    if (answer[0] != 4 && answer[0] != 8) continue;
    if (answer[1] == 2 + realClass)
      parameter.scalar = answer[0] == 4 ? Scalar::float32 : Scalar::float64;
    if (answer[1] == 2 + integerClass)
      parameter.scalar = answer[0] == 4 ? Scalar::int32 : Scalar::int64;
  }
}

}  // namespace

backend::Signature signatureOf(const cl::Kernel& kernel) {
  std::vector<Parameter> parameters(kernel.getInfo<CL_KERNEL_NUM_ARGS>());
  for (cl_uint i = 0; i < parameters.size(); ++i) {
    cl_int result = CL_SUCCESS;
    const std::string type = kernel.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(i, &result);
    if (result != CL_SUCCESS || type.starts_with("image") || type == "sampler_t") continue;
    parameters[i] = parameterOfType(type);
    if (kernel.getArgInfo<CL_KERNEL_ARG_ADDRESS_QUALIFIER>(i) == CL_KERNEL_ARG_ADDRESS_LOCAL) {
      parameters[i].kind = Parameter::Kind::local;
    }
  }
  return parameters;
}

std::vector<backend::KernelSymbol> listKernels(
    cl::Program& program, const cl::Device& device,
    const std::function<cl::Program(const std::string&)>& buildWith) {
  std::vector<backend::KernelSymbol> symbols;
  std::map<std::string, Parameter> unknownTypes;
  const std::string names = program.getInfo<CL_PROGRAM_KERNEL_NAMES>();
  for (std::string_view piece : split(names, ';')) {
    const std::string name(piece);
    consume(piece, "_cl_");  // PoCL renames a kernel that shares its name with a built-in.
    const auto kernel = create<cl::Kernel>("clCreateKernel", program, name.c_str());
    std::vector<Parameter>& parameters =
        *symbols.emplace_back(backend::KernelSymbol{std::string(piece), name, signatureOf(kernel)})
             .signature;
    for (cl_uint i = 0; i < parameters.size(); ++i) {
      if (lacksSize(parameters[i])) parameters[i].size = sizeThatDriverTakes(kernel, i);
      if (lacksSize(parameters[i])) unknownTypes.emplace(parameters[i].type, parameters[i]);
    }
  }
  if (unknownTypes.empty() || !quietly([&] { askCompiler(unknownTypes, device, buildWith); }))
    return symbols;
  for (backend::KernelSymbol& symbol : symbols) {
    for (Parameter& parameter : *symbol.signature) {
      if (lacksSize(parameter)) parameter = unknownTypes.at(parameter.type);
    }
  }
  return symbols;
}

}  // namespace kiln::detail::opencl
