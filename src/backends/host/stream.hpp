#pragma once

#include <kiln/backend.hpp>

namespace kiln::detail::host {

/// A stream with a thread of its own. In a forked child it starts empty, and works.
std::unique_ptr<backend::Stream> makeStream();

}  // namespace kiln::detail::host
