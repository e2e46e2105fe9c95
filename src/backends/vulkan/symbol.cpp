#include "backends/vulkan/symbol.hpp"

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::detail::vulkan {

std::string Symbol::text() const {
  const auto& block = interface.fixedBlock;
  std::string result = fmt::format("main {} {} {} {} {} {}", start, size, block[0], block[1],
                                   block[2], interface.sharedBytes);
  for (const Interface::Member& member : interface.members)
    result += fmt::format(" {} {}", member.offset, member.size);
  return result;
}

std::optional<Symbol> Symbol::parse(std::string_view text) {
  if (!consume(text, "main ")) return std::nullopt;
  std::vector<std::uint32_t> numbers;
  for (const std::string_view word : split(text, ' '))
    numbers.push_back(static_cast<std::uint32_t>(parseUnsigned(word).value_or(~0U)));
  if (numbers.size() < 6 || numbers.size() % 2 != 0)
    fail(ErrorCode::damagedData, "a kernel's symbol is cut short");
  Symbol symbol{numbers[0], numbers[1], {{}, {numbers[2], numbers[3], numbers[4]}, numbers[5]}};
  for (std::size_t i = 6; i < numbers.size(); i += 2)
    symbol.interface.members.push_back({numbers[i], numbers[i + 1]});
  return symbol;
}

}  // namespace kiln::detail::vulkan
