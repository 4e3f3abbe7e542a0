#include "runtime/protocol/wording.hpp"

#include <cstring>

namespace muster::wording {

std::string seconds(Duration duration) {
  const auto milliseconds = std::chrono::duration_cast<std::chrono::milliseconds>(duration).count();
  auto fraction = std::to_string(1000 + milliseconds % 1000).substr(1);
  fraction.erase(fraction.find_last_not_of('0') + 1);
  return concat(milliseconds / 1000, fraction.empty() ? "" : ".", fraction, " s");
}

std::string ranks(const IdSet& ranks) {
  constexpr std::size_t longest = 100;
  auto list = ranks.to_string();
  const auto cut = list.find(',', longest);
  if (cut != std::string::npos) list = concat(list.substr(0, cut), ",... (", ranks.size(), " in all)");
  return concat(ranks.size() == 1 ? "rank " : "ranks ", list);
}

std::string signal(int number) {
  const char* name = sigabbrev_np(number);
  if (name == nullptr) return concat("signal ", number);
  return concat("signal ", number, " (SIG", name, ", ", sigdescr_np(number), ')');
}

}  // namespace muster::wording
