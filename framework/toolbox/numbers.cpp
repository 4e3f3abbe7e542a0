#include "framework/toolbox/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <muster/error.hpp>

#include "framework/toolbox/words.hpp"

namespace muster {

std::uint32_t parse_number(std::string_view text, std::string_view what, std::uint32_t least, std::uint32_t most) {
  const auto number = whole_number<std::uint32_t>(text);
  if (!number || *number < least || *number > most) {
    throw usage_error(concat("expected a number from ", least, " to ", most, " for ", what, ", but found ",
                             text.empty() ? "nothing" : in_quotes(text)));
  }
  return *number;
}

std::string zero_padded(std::uint64_t number, std::size_t width) { return fmt::format("{:0{}}", number, width); }

}  // namespace muster
