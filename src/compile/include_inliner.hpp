#pragma once

#include <kiln/backend/compiler.hpp>
#include <string>

namespace kiln::detail {

/// The text of `recipe` with each header pasted in, for a compiler that neither takes in-memory
/// headers nor says which files it read. Conditions stay in force around the pasted text, and a
/// header that is missing becomes an `#error`. Adds what it read and looked for to `output.files`.
/// A header named by a macro is left to the compiler, and sets `output.untracked`.
std::string inlineIncludes(const backend::Recipe& recipe, backend::Output& output);

/// Whether compiling `recipe` could read any file: it names a header that is not in memory.
bool mayReadFiles(const backend::Recipe& recipe);

}  // namespace kiln::detail
