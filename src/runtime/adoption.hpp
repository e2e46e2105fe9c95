#pragma once

#include <functional>

#include "runtime/access.hpp"
#include "runtime/engine_state.hpp"

/// What the backends' `adopt` functions share.
namespace kiln::detail {

/// The context of `device`. Throws unless that belongs to `backend`.
inline const std::shared_ptr<Context>& contextOf(const Device& device, std::string_view backend) {
  requireBackend(device, backend);
  return Access::shared(device)->context;
}

inline Device adoptDevice(const Engine& engine, std::string_view backend, std::size_t index,
                          std::unique_ptr<backend::Device> opened) {
  return Access::make<Device>(
      Access::state(engine, "Engine").adopt(backend, index, std::move(opened)));
}

inline Stream adoptStream(const Device& device, NativeHandle native,
                          const std::function<std::unique_ptr<backend::Stream>()>& wrap) {
  const auto& state = Access::shared(device);
  return Access::make<Stream>(
      std::make_shared<StreamState>(state, state->context->queues.adopt(native, wrap)));
}

inline Event adoptEvent(const Device& device, std::shared_ptr<backend::Event> event) {
  Event result = device.createEvent();
  Access::shared(result)->latest = std::move(event);
  return result;
}

}  // namespace kiln::detail
