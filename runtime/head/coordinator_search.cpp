#include "runtime/head/coordinator_search.hpp"

#include "framework/toolbox/network.hpp"

namespace muster::head {

CoordinatorSearch::CoordinatorSearch(Dvm& dvm, const JobView& job, Handlers handlers)
    : dvm_(dvm), job_(job), handlers_(std::move(handlers)) {
  auto on_offer = [this](const IdSet& /*who*/, BytesView offer) { offer_ = decode<protocol::CoordinatorOffer>(offer); };
  inquiry_ = dvm.inquiries.ask(IdSet::of(job.daemon_of(0)), protocol::OfferCoordinator{job.id()},
                               {[this] { try_addresses(); }, on_offer});
}

void CoordinatorSearch::try_addresses() {
  if (job_.host_count() == 1 || offer_.ports.empty()) return handlers_.on_found({"127.0.0.1", offer_.ports});
  reached_from_.resize(offer_.addresses.size());
  auto on_answer = [this](const IdSet& who, BytesView answer) {
    for (const auto position : decode<IdSet>(answer)) reached_from_.at(position).insert(who);
  };
  // Such a host's name server has not answered, and would not answer the ranks either. So only numeric addresses count
  // as reached.
  auto on_failure = [this](const IdSet& who, const Error& /*why*/) {
    for (std::size_t position = 0; position < reached_from_.size(); ++position) {
      if (Endpoint::parse_host(offer_.addresses[position])) reached_from_[position].insert(who);
    }
  };
  inquiry_ = dvm_.inquiries.ask(job_.layout().daemons, protocol::TryCoordinator{offer_},
                                {[this] { choose(); }, on_answer, on_failure});
}

/// The job goes on with the best address even if some hosts cannot reach it, since the ranks may use a port of the
/// user's choice that the firewall passes.
void CoordinatorSearch::choose() {
  const auto best = std::ranges::max_element(reached_from_, {}, &IdSet::size);
  const std::string& address = offer_.addresses.at(static_cast<std::size_t>(best - reached_from_.begin()));
  IdSet cut_off = job_.layout().daemons & dvm_.hosts.alive();
  cut_off.erase(*best);
  if (!cut_off.empty()) {
    handlers_.on_warning(concat("the ranks are to meet at ", address, ", but ", dvm_.hosts.place_of(cut_off),
                                " could not connect to port ", offer_.ports.front(), " there; check the firewall"));
  }
  handlers_.on_found({address, offer_.ports});
}

}  // namespace muster::head
