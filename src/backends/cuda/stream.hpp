#pragma once

#include <kiln/backend.hpp>

#include "backends/cuda/context.hpp"

namespace kiln::detail::cuda {

/// A stream that does not synchronise with the legacy one.
std::unique_ptr<backend::Stream> makeStream(const CudaContext& context);
/// The caller's stream, which stays the caller's. Throws if it is another context's.
std::unique_ptr<backend::Stream> wrapStream(const CudaContext& context, CUstream stream);
/// The caller's event, which stays the caller's.
std::shared_ptr<backend::Event> wrapEvent(const CudaContext& context, CUevent event);

}  // namespace kiln::detail::cuda
