#pragma once

#include <kiln/argument.hpp>
#include <kiln/dim3.hpp>
#include <string>
#include <string_view>
#include <vector>

/// The values of `kiln run`'s flags. Each parser throws a UsageError that names the flag's text.
namespace kiln::cli {

/// One `--arg`.
struct RunArgument {
  Argument::Kind kind = Argument::Kind::value;
  Scalar scalar = Scalar::unknown;
  std::size_t bytes = 0;
  std::vector<std::byte> values;  ///< Empty for a zeroed buffer and for local memory.
};

/// `i32=8`, `f32[8]`, `f32[]=1,2,3` or `local[256]`.
RunArgument parseArgument(std::string_view text);
/// `X`, `X,Y` or `X,Y,Z`, given to `flag`.
Dim3 parseDim3(std::string_view flag, std::string_view text);

/// Each element of `bytes` in its shortest exact form.
std::vector<std::string> formatElements(Scalar scalar, const std::vector<std::byte>& bytes);

}  // namespace kiln::cli
