#pragma once

#include <kiln/backend.hpp>
#include <kiln/status.hpp>
#include <memory>
#include <string>
#include <vector>

namespace kiln::detail {

/// A backend's compiler, with what it said of itself when it was made.
struct Toolchain {
  Toolchain(const backend::Backend& backend, const Config& config, bool isBuiltIn);

  /// Compiles in this process. The output is untracked unless the compiler was `expected` all
  /// along.
  [[nodiscard]] backend::Output compile(const backend::Recipe& recipe,
                                        const std::string& expected) const;

  std::string backendName;
  std::unique_ptr<backend::Compiler> compiler;
  bool runsInWorker;       ///< Workers know only the built-in backends.
  std::string identity;    ///< Empty if there is no compiler.
  std::string nameInKeys;  ///< That, with the version of the built-in header.
  Status problem;          ///< Why there is none.
  std::vector<std::string> includeDirs;
};

}  // namespace kiln::detail
