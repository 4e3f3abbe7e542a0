#include "runtime/head/unused_components.hpp"

namespace muster::head {

UnusedComponents::UnusedComponents(Dvm& dvm, const IdSet& daemons, protocol::TellUnused question, Warn warn)
    : dvm_(dvm), wanted_(question.components), warn_(std::move(warn)) {
  if (wanted_.empty() || daemons.empty()) return;
  auto on_answer = [this](const IdSet& who, BytesView answer) {
    const auto reasons = decode<std::vector<std::string>>(answer);
    for (std::size_t index = 0; index < wanted_.size(); ++index) {
      if (!reasons.at(index).empty()) unused_[{index, reasons[index]}].insert(who);
    }
  };
  inquiry_ = dvm.inquiries.ask(daemons, std::move(question), {[this] { conclude(); }, on_answer});
}

void UnusedComponents::conclude() {
  for (const auto& [finding, daemons] : std::exchange(unused_, {}))
    warn_(mca::unused_warning(wanted_[finding.first], dvm_.hosts.place_of(daemons), finding.second));
  inquiry_.reset();
}

}  // namespace muster::head
