#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kiln::detail {

/// `text` without a byte-order mark, in lines that end in `\n`, so that how a file was saved
/// changes neither the key nor the result. Throws, naming `name`, for UTF-16, UTF-32 or NUL bytes.
std::string normaliseSource(std::string_view name, std::string text);

/// `text` with each comment turned into spaces, so that offsets and line numbers stay as they are.
std::string blankComments(std::string_view text);

/// A place in a source that matters to how headers are read.
struct HeaderReference {
  enum class Kind {
    include,     ///< `#include`
    hasInclude,  ///< `__has_include(...)`
    pragmaOnce,  ///< `#pragma once`, which has no name.
    branch,      ///< The start of the line after an `#else`, `#elif` or `#endif`.
  };

  Kind kind = Kind::include;
  std::size_t begin = 0;  ///< The offset of the whole directive or expression.
  std::size_t end = 0;
  std::string name;     ///< Empty if a macro gives it, or if the form is one not followed here.
  bool quoted = false;  ///< In quotes, and so looked for beside the file that names it first.
  bool next = false;    ///< The `_next` form.

  [[nodiscard]] bool namesHeader() const {
    return kind == Kind::include || kind == Kind::hasInclude;
  }
};

/// Every reference in `text`, whether or not the conditions around it hold.
std::vector<HeaderReference> findHeaderReferences(std::string_view text);

}  // namespace kiln::detail
