#include "backends/cuda/target.hpp"

#include "support/text.hpp"

namespace kiln::detail::cuda {

std::optional<Target> Target::parse(std::string_view text) {
  Target target;
  target.isCubin = consume(text, "sm_");
  if (!target.isCubin && !consume(text, "compute_")) return std::nullopt;
  if (text.ends_with('a') || text.ends_with('f')) {
    target.suffix = text.back();
    text.remove_suffix(1);
  }
  const auto number = parseUnsigned(text);
  if (!number || *number < 10 || *number > 999) return std::nullopt;
  target.capability = static_cast<int>(*number);
  return target;
}

std::string Target::name() const {
  std::string text = (isCubin ? "sm_" : "compute_") + std::to_string(capability);
  if (suffix != 0) text += suffix;
  return text;
}

std::optional<int> Target::rank(int deviceCapability) const {
  const bool needsSameMajor = isCubin || suffix == 'f';
  if (capability > deviceCapability || (suffix == 'a' && capability != deviceCapability) ||
      (needsSameMajor && capability / 10 != deviceCapability / 10)) {
    return std::nullopt;
  }
  return (isCubin ? 10'000 : 0) + 2 * capability + (suffix != 0 ? 1 : 0);
}

}  // namespace kiln::detail::cuda
