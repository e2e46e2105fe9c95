#pragma once

#include <atomic>
#include <kiln/backend.hpp>

#include "backends/cuda/context.hpp"

namespace kiln::detail::cuda {

class Function final : public backend::Function {
 public:
  Function(const CudaContext& context, CUfunction handle) : context_(context), handle_(handle) {}

  [[nodiscard]] NativeHandle native() const override { return handle_; }
  [[nodiscard]] KernelAttributes attributes() const override;
  [[nodiscard]] unsigned maxBlockThreads() const override;
  [[nodiscard]] backend::Signature signature() const override;
  [[nodiscard]] unsigned suggestBlockSize(std::size_t sharedBytes) const override;

  /// Launches on `stream`.
  void launch(CUstream stream, const LaunchShape& shape, std::span<const Argument> args) const;

 private:
  [[nodiscard]] unsigned attribute(CUfunction_attribute which) const;
  void allowSharedBytes(std::size_t bytes) const;
  void launchExtended(CUstream stream, const LaunchShape& shape, void** args) const;

  const CudaContext& context_;
  CUfunction handle_;
  mutable std::atomic<std::size_t> allowedSharedBytes_ = 0;
};

/// Loads a cubin, PTX or a fat binary.
std::unique_ptr<backend::Module> loadModule(const CudaContext& context,
                                            const backend::Binary& binary);
/// The caller's module, which stays the caller's.
std::unique_ptr<backend::Module> wrapModule(const CudaContext& context, CUmodule module);

}  // namespace kiln::detail::cuda
