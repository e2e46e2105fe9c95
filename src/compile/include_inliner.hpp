#pragma once

#include <kiln/backend/compiler.hpp>
#include <string>

namespace kiln::detail {

/// The message of the `#error` that stands for a header that is missing, not UTF-8, or repeated too
/// often. If the compiler reaches one, give it the recipe as it is, with the headers as files.
inline constexpr std::string_view leftToCompiler = "kiln_cannot_paste_this_header";

/// The text of `recipe` with each header pasted in, for a compiler that neither takes in-memory
/// headers nor says which files it read. Conditions stay in force around the pasted text. Adds all
/// that any branch could read or look for to `output.files`. A header named by a macro is left to
/// the compiler, and sets `output.untracked`.
std::string inlineIncludes(const backend::Recipe& recipe, backend::Output& output);

/// Whether compiling `recipe` could read any file: it names a header that is not in memory.
bool mayReadFiles(const backend::Recipe& recipe);

}  // namespace kiln::detail
