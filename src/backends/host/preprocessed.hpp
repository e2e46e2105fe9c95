#pragma once

#include <kiln/backend/compiler.hpp>
#include <string>
#include <string_view>
#include <vector>

/// What the output of `c++ -E -dI` tells about a build.
namespace kiln::detail::host {

struct Preprocessed {
  /// An `#include` that was carried out, after macro expansion.
  struct Include {
    std::string from;  ///< The path of the file that holds it.
    std::string name;
    bool quoted = false;
    bool next = false;
  };

  std::vector<std::string> filesRead;
  std::vector<Include> includes;
  std::string userCode;  ///< All text that is not from a system header.
};

Preprocessed parsePreprocessed(std::string_view text);

/// The qualified names of the functions in `code` that look like kernels: defined at namespace
/// scope, returning `void`, neither static, inline, overloaded nor a template. The compiler has
/// the last word on each.
std::vector<std::string> findKernelCandidates(std::string_view code);

/// Adds to `output.files` what was read, and what was looked for before each was found, by
/// repeating the compiler's search along `searchPath`. Files under `scratch` are the recipe's own.
void trackHeaders(const Preprocessed& build, const std::vector<std::string>& searchPath,
                  const std::string& scratch, backend::Output& output);

}  // namespace kiln::detail::host
