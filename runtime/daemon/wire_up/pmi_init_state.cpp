#include "runtime/daemon/wire_up/pmi_init_state.hpp"

namespace muster::daemon {

void PmiInitState::initialized(Rank rank, const std::string& component) {
  Record& record = records_[rank];
  record.components.insert(component);
  ++record.open_sessions;
}

void PmiInitState::finalized(Rank rank) {
  if (must_finalize(rank)) --records_[rank].open_sessions;
}

IdSet PmiInitState::only_in(const std::string& component) const {
  IdSet found;
  for (const auto& [rank, record] : records_) {
    if (record.components.size() == 1 && record.components.contains(component)) found.insert(rank);
  }
  return found;
}

std::optional<PmiInitState::Mismatch> PmiInitState::mismatch(Rank rank) const {
  if (!must_finalize(rank)) return std::nullopt;
  const auto& components = records_.at(rank).components;
  for (const auto& [component, ranks] : awaited_) {
    if (ranks.contains(rank) && !components.contains(component)) return Mismatch{*components.begin(), component};
  }
  return std::nullopt;
}

}  // namespace muster::daemon
