#include "relay.hpp"

namespace muster::pmix {
namespace {
/// Several programs may run side by side as one rank.
constexpr std::size_t most_connections_of_a_rank = 64;
}  // namespace

Relay::Relay(Context& context, const Job& job, ExtendedPmiServices& services, LocalFences& fences, Budget& budget,
             ServerProcess& server, const IdSet& exited, Tables tables)
    : context_(context),
      services_(services),
      budget_(budget),
      server_(server),
      gets_(context.loop(), job, services, server, exited, tables),
      fences_(job, fences, server, [this] { gets_.forget_replies(); }) {}

void Relay::admit(Descriptor socket, ClientGreeting greeting) {
  const Rank rank = greeting.name.rank;
  if (clients_.count(rank) == most_connections_of_a_rank) throw Error(concat("rank ", rank, " has too many"));
  served_.insert(rank);
  Client::Handlers handlers{.on_started = [this, rank] { services_.initialized(rank); },
                            .on_request = std::bind_front(&Relay::route, this),
                            .on_forwarded_reply = [this] { gets_.forget_replies(); },
                            .on_fault = [this](const Error& why) { services_.failed(why); },
                            .on_closed =
                                [this, rank](const Client& client) {
                                  if (client.must_finalize()) dropped_.insert(rank);
                                  auto held = clients_.lower_bound(rank);
                                  while (held->second.get() != &client) ++held;
                                  clients_.erase(held);
                                }};
  clients_.emplace(rank, std::make_shared<Client>(context_.loop(), budget_, server_, std::move(socket),
                                                  std::move(greeting), std::move(handlers)));
}

void Relay::catch_up(Rank rank) {
  for (auto [client, end] = clients_.equal_range(rank); client != end; ++client) client->second->catch_up();
}

void Relay::give_up_gets(Rank rank) {
  if (gets_.has_committed(rank)) return;
  for (const auto& [asker, client] : clients_) client->stop_awaiting(rank);
}

void Relay::pass_through() {
  is_passing_through_ = true;
  fences_.pass_all_on();
}

void Relay::route(Client& client, Tag tag, const PmixRequest& request, const Buffer& body) {
  using enum PmixRequest::Kind;
  context_.log().at(verbosity::trace, "rank ", client.rank(), " sent PMIx request ", static_cast<int>(request.kind));
  if (request.kind == finalize) services_.finalized(client.rank());
  if (request.kind == commit) gets_.note_commit(client.rank());
  has_seen_job_control_ |= request.kind == job_control;
  // libpmix counts a dropped rank out for good, and would never complete this fence.
  if (request.collects_data && dropped_.contains(client.rank())) {
    return services_.failed(
        Error(concat("rank ", client.rank(), " began another PMIx program after one that left without finalizing"),
              "call MPI_Finalize in each program, or run each as a job of its own", 1));
  }
  if (is_passing_through_) return client.forward(tag, body);

  switch (request.kind) {
    case get:
      return gets_.get(client, tag, request, body);
    case fence:
    case connect:
    case disconnect:
    case construct_group:
    case destruct_group:
      return fences_.enter(client, tag, request, body);
    default:
      client.forward(tag, body);
  }
}

}  // namespace muster::pmix
