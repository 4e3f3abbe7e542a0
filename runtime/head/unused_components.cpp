#include "runtime/head/unused_components.hpp"

#include <muster/plm.hpp>

#include "framework/mca/guard.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/parsing/mapper.hpp"

namespace muster::head {

std::vector<mca::Wanted> wanted_on_hosts(Dvm& dvm, mca::Registry& registry) {
  auto all = mca::wanted_components(registry, mca::Reach::hosts);
  // A host that lacks a hook says so itself, but would not notice that it has only the built-in hook where the head has
  // a plugin that replaces it.
  for (mca::Wanted& wanted : mca::wanted_components(registry, mca::Reach::hooks)) {
    if (!registry.catalog().find(wanted.framework, wanted.name)->replaces_installed()) continue;
    wanted.minds_losing = false;
    all.push_back(std::move(wanted));
  }
  if (dvm.standing || dvm.hosts.listed().size() <= registry.parameters().integer(parameter::fan_out)) return all;
  // In a deep tree daemons start daemons, and should do so with the plugin that the head has used.
  for (mca::Wanted& wanted : mca::wanted_components(registry, mca::Reach::startup)) {
    if (!wanted.is_plugin || wanted.framework != Plm::framework) continue;
    // A plm that cannot be had has failed the launch already.
    (void)mca::guard({}, [&] {
      if (wanted.name == registry.select<Plm>().name) all.push_back(std::move(wanted));
    });
  }
  return all;
}

std::vector<std::string> unused_mappers(mca::Registry& registry, const protocol::PlacementRequest& request) {
  std::vector<std::string> warnings;
  for (const mca::Wanted& wanted : mca::wanted_components(registry, mca::Reach::head)) {
    std::string why = mca::why_unused(registry, wanted);
    const auto is_mapped_by_it = [&](const protocol::ProgramRequest& program) {
      return parsing::Mapper(registry, program.map).name() == wanted.name;
    };
    if (why.empty() && wanted.minds_losing && std::ranges::none_of(request.programs, is_mapped_by_it))
      why = concat("another has mapped the job; choose it with --map-by ", wanted.name);
    if (!why.empty()) warnings.push_back(mca::unused_warning(wanted, {}, why));
  }
  return warnings;
}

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
