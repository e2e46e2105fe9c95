// The C API's kernels and launches.

#include <memory_resource>

#include "c/handles.hpp"
#include "support/limits.hpp"

namespace kiln::c {
namespace {

static_assert(static_cast<int>(Scalar::float64) == KILN_SCALAR_FLOAT64 &&
              static_cast<int>(Origin::remote) == KILN_ORIGIN_REMOTE);

Argument argumentFromC(const kiln_argument& given) {
  if (given.scalar < KILN_SCALAR_UNKNOWN || given.scalar > KILN_SCALAR_FLOAT64)
    detail::fail(ErrorCode::invalidArgument, "its scalar, {}, is none of kiln_scalars",
                 given.scalar);
  const auto type = static_cast<Scalar>(given.scalar);
  switch (given.kind) {
    case KILN_ARGUMENT_VALUE:
      required(given.data, "data");
      if (type != Scalar::unknown) return valueArgument(type, given.data);
      if (given.bytes == 0 || given.bytes > detail::limits::mebibyte)
        detail::fail(ErrorCode::invalidArgument, "a value cannot have {} bytes", given.bytes);
      return valueArgument(bytesAt(given.data, given.bytes, "data"));
    case KILN_ARGUMENT_BUFFER: {
      if (given.data == nullptr) return argument(nullptr);
      const DevPtr memory = valueOf(static_cast<const kiln_memory*>(given.data), "data").bytes;
      if (type != Scalar::unknown && memory.offset % infoOf(type).size != 0) {
        detail::fail(ErrorCode::invalidArgument, "a slice from byte {} is not aligned for {}",
                     memory.offset, infoOf(type).name);
      }
      return bufferArgument(type, memory);
    }
    case KILN_ARGUMENT_ADDRESS:
      return {Argument::Kind::address, type, nullptr, {const_cast<void*>(given.data)}};
    case KILN_ARGUMENT_LOCAL: return argument(LocalMemory{given.bytes});
    default:
      detail::fail(ErrorCode::invalidArgument, "its kind, {}, is none of kiln_argument_kinds",
                   given.kind);
  }
}

Dim3 sizesFromC(std::span<const uint32_t, 3> sizes, uint32_t leastX = 0) {
  return {std::max(sizes[0], leastX), std::max(sizes[1], 1U), std::max(sizes[2], 1U)};
}

int32_t kindForC(backend::Parameter::Kind kind) {
  switch (kind) {
    case backend::Parameter::Kind::value: return KILN_ARGUMENT_VALUE;
    case backend::Parameter::Kind::pointer: return KILN_ARGUMENT_BUFFER;
    case backend::Parameter::Kind::local: return KILN_ARGUMENT_LOCAL;
    default: return -1;
  }
}

}  // namespace
}  // namespace kiln::c

using namespace kiln;
using namespace kiln::c;

kiln_status kiln_kernel_launch(const kiln_kernel* kernel, const kiln_stream* stream,
                               const kiln_launch_shape* shape, const kiln_argument* arguments,
                               size_t count) {
  return guarded([&] {
    if (std::ranges::any_of(newerFields(shape, "shape"), std::identity()))
      detail::fail(ErrorCode::notSupported, "`shape` sets a field that this release lacks");
    if (count > detail::limits::arguments) {
      detail::fail(ErrorCode::limitExceeded, "{} arguments are past the limit of {}", count,
                   detail::limits::arguments);
    }
    EnqueueArgs where(KILN_VALUE(stream), sizesFromC(shape->grid), sizesFromC(shape->block),
                      shape->shared_bytes);
    where.cluster = sizesFromC(shape->cluster, 1);
    where.cooperative = shape->cooperative != 0;

    // A usual launch allocates nothing.
    alignas(Argument) std::array<std::byte, 32 * sizeof(Argument)> room;
    std::pmr::monotonic_buffer_resource onStack(room.data(), room.size());
    std::pmr::vector<Argument> converted(&onStack);
    converted.reserve(count);
    try {
      for (std::size_t i = 0; i < count; ++i)
        converted.push_back(argumentFromC(KILN_REQUIRED(arguments)[i]));
    } catch (const Error& error) {
      detail::failFrom(error, "argument {}", converted.size() + 1);
    }
    KILN_VALUE(kernel).kernel.launch(where, converted);
  });
}

kiln_status kiln_kernel_variable(const kiln_kernel* kernel, const char* name,
                                 kiln_memory** variable) {
  return create(variable, [&] {
    const Kernel& own = KILN_VALUE(kernel).kernel;
    return OwnedRange{own.getVariable<std::byte>(KILN_REQUIRED(name)),
                      std::make_shared<Kernel>(own)};
  });
}

kiln_status kiln_kernel_describe(const kiln_kernel* kernel, kiln_kernel_info* info) {
  return fillIn(info, [&] {
    const LoggedKernel& own = KILN_VALUE(kernel);
    const BuildInfo& build = own.build.get([&] { return own.kernel.buildInfo(); });
    const backend::Signature& signature = own.kernel.signature();
    const KernelAttributes needs = own.kernel.attributes();
    return kiln_kernel_info{0,
                            own.kernel.get(),
                            build.log.c_str(),
                            static_cast<int32_t>(build.origin),
                            signature ? static_cast<int32_t>(signature->size()) : -1,
                            needs.maxBlockThreads,
                            needs.registers,
                            needs.staticSharedBytes};
  });
}

kiln_status kiln_kernel_describe_parameter(const kiln_kernel* kernel, size_t index,
                                           kiln_parameter_info* info) {
  return fillIn(info, [&] {
    const backend::Signature& signature = KILN_VALUE(kernel).kernel.signature();
    if (!signature || index >= signature->size())
      detail::fail(ErrorCode::notFound, "the kernel has no known parameter {}", index);
    const backend::Parameter& one = (*signature)[index];
    return kiln_parameter_info{0,
                               one.name.c_str(),
                               one.type.c_str(),
                               kindForC(one.kind),
                               static_cast<int32_t>(one.scalar),
                               one.size};
  });
}

kiln_status kiln_kernel_destroy(kiln_kernel* kernel) { return destroy(kernel); }
