#include "runtime/protocol/wording.hpp"

#include <fmt/format.h>

#include "framework/os/signal_names.hpp"

namespace muster::wording {

std::string seconds(Duration duration) {
  const auto milliseconds = std::chrono::duration_cast<std::chrono::milliseconds>(duration).count();
  return fmt::format("{} s", static_cast<double>(milliseconds) / 1000);
}

std::string size(std::uint64_t bytes) {
  const std::uint64_t kibibytes = bytes >> 10;
  if (kibibytes < 1 << 10) return concat(kibibytes, 'K');
  const bool is_large = kibibytes >= 1 << 20;
  const std::uint64_t tenths = kibibytes * 10 >> (is_large ? 20 : 10);
  return fmt::format("{:.1f}{}", static_cast<double>(tenths) / 10, is_large ? 'G' : 'M');
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

std::string numbered(std::string_view noun, const IdSet& numbers) {
  constexpr std::size_t longest = 100;
  auto list = numbers.to_string();
  const auto cut = list.find(',', longest);
  if (cut != std::string::npos) list = concat(list.substr(0, cut), ",... (", numbers.size(), " in all)");
  return concat(noun, numbers.size() == 1 ? " " : "s ", list);
}

std::string signal_name(int number) {
  const SignalName* known = standard_signal(number);
  return known != nullptr ? known->name : concat("signal ", number);
}

std::string signal(int number) {
  const SignalName* known = standard_signal(number);
  if (known == nullptr) return signal_name(number);
  return concat("signal ", number, " (", known->name, ", ", known->description, ')');
}

}  // namespace muster::wording
