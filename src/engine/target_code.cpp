#include <fmt/core.h>

#include <algorithm>
#include <kiln/backend/device.hpp>
#include <kiln/target_code.hpp>

#include "kernel/module_source.hpp"
#include "source/spelling.hpp"

namespace kiln {

const std::string& TargetCode::symbolOf(std::string_view name) const {
  const std::string wanted = detail::normaliseName(name);
  if (std::ranges::count(binary_.kernels, wanted, &backend::KernelSymbol::name) != 1)
    detail::refuseKernel(sourceLabel_, binary_, name);
  return std::ranges::find(binary_.kernels, wanted, &backend::KernelSymbol::name)->symbol;
}

// One key may stand for other code after an edit to a header.
std::string TargetCode::recordName(std::string_view driver) const {
  return fmt::format("{} {} {}", build_.key.hex(), Digest::of(binary_.code).hex(), driver);
}

std::optional<std::string> TargetCode::findDriverBinary(std::string_view driver) const {
  return cache_->find(recordName(driver));
}

void TargetCode::storeDriverBinary(std::string_view driver, const std::string& bytes) const {
  cache_->store(recordName(driver), bytes);
}

}  // namespace kiln
