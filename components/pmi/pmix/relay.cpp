#include "relay.hpp"

#include "calls.hpp"
#include "names.hpp"

namespace muster::pmix {
namespace {

/// Several programs may run side by side as one rank.
constexpr std::size_t most_connections_of_a_rank = 64;

JobLayout layout_of(const Job& job) {
  JobLayout layout{.name = job.name(), .size = job.size(), .universe_size = job.universe_size()};
  if (const auto parent = job.parent()) layout.parent = {job_name(job, parent->job), parent->rank};
  for (std::uint32_t program = 0; program < job.program_count(); ++program)
    layout.programs.push_back(job.ranks_of_program(program));
  for (std::uint32_t host = 0; host < job.host_count(); ++host)
    layout.hosts.push_back({job.host_name(host), job.ranks_on(host)});
  return layout;
}

to_server::Serve order_to_serve(const Job& job, PmiServices& services) {
  services.make_directories();
  to_server::Serve order{.job = layout_of(job),
                         .local_host = job.local_host().value_or(0),
                         .oversubscribed = services.oversubscribed(),
                         .directory = services.scratch_directory()};
  for (const Rank rank : order.job.hosts[order.local_host].ranks) order.cpus.push_back(services.cpus_of(rank));
  return order;
}

}  // namespace

Relay::Relay(Context& context, Duration patience, const Job& job, PmiServices& services, Fences& fences,
             const Commits& commits, std::function<void(Rank)> on_commit)
    : context_(context),
      job_(job),
      services_(services),
      fences_(fences),
      commits_(commits),
      on_commit_(std::move(on_commit)),
      name_(job.name()),
      local_ranks_(job.ranks_on(job.local_host().value_or(0))),
      budget_([this](const Error& why) { services_.failed(why); }),
      server_(context, budget_, patience, order_to_serve(job, services),
              {std::bind_front(&Relay::serve, this), [this](const Error& why) { services_.failed(why); }}),
      shared_gets_(job.size()) {}

void Relay::serve(Tag tag, const to_daemon::Message& call, Buffer payload) {
  std::visit(Call{job_, services_, fences_, server_, tag, std::move(payload)}, call);
  const auto* fetch = std::get_if<to_daemon::Fetch>(&call);
  if (fetch != nullptr && fetch->rank.job == name_) shared_gets_.note_fetch(fetch->rank.rank);
}

void Relay::admit(Descriptor socket, Greeting greeting) {
  const Rank rank = greeting.name.rank;
  if (clients_.count(rank) == most_connections_of_a_rank) throw Error(concat("rank ", rank, " has too many"));
  Client::Handlers handlers{.on_started = [this, rank] { services_.initialized(rank); },
                            .on_request = std::bind_front(&Relay::route, this),
                            .on_unobserved_reply = [this] { shared_gets_.forget(); },
                            .on_fault = [this](const Error& why) { services_.failed(why); },
                            .on_closed =
                                [this, rank](const Client& client) {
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

void Relay::route(Client& client, Tag tag, const Request& request, const Buffer& body) {
  context_.log().at(verbosity::trace, "rank ", client.rank(), " sent PMIx request ", static_cast<int>(request.kind));
  switch (request.kind) {
    case Request::Kind::fence:
    case Request::Kind::connect:
    case Request::Kind::disconnect:
      return enter_fence(client, tag, request, body);
    case Request::Kind::get:
      return get(client, tag, request, body);
    case Request::Kind::commit:
      client.forward(tag, body);
      return on_commit_(client.rank());
    case Request::Kind::finalize:
      services_.finalized(client.rank());
      break;
  }
  client.forward(tag, body);
}

void Relay::enter_fence(Client& client, Tag tag, const Request& request, const Buffer& body) {
  const auto& procs = request.procs;
  const bool is_whole_job = procs.size() == 1 && procs[0].rank == PMIX_RANK_WILDCARD && procs[0].job == name_;
  const auto who = is_whole_job ? Fences::Who{{job_.id()}} : participants(job_, procs);
  if (!who) return client.answer(tag, PMIX_ERR_BAD_PARAM);
  fences_.enter(*who, {{job_.id(), client.rank()}, client.weak_from_this(), tag, body, request.collects_data});
}

void Relay::get(Client& client, Tag tag, const Request& request, const Buffer& body) {
  const auto& [job, owner] = request.procs.front();
  if (job != name_) return get_from_other_job(client, tag, job, body);
  if (local_ranks_.contains(owner) && !commits_.made.contains(owner)) {
    if (commits_.never.contains(owner)) return client.answer(tag, PMIX_ERR_NOT_FOUND);
    return client.forward_awaiting(owner, tag, body);
  }
  const bool is_alike_for_all = owner < job_.size() && owner != client.rank() && !request.refreshes;
  is_alike_for_all ? shared_gets_.get(client, tag, owner, body) : client.forward(tag, body);
}

void Relay::get_from_other_job(Client& client, Tag tag, const std::string& job, const Buffer& body) {
  const auto other = job_named(job_, job);
  if (!other || introduced_.contains(*other)) return client.forward(tag, body);
  introduce(*other, [waiting = client.weak_from_this(), tag, body](bool ok) {
    if (const auto asker = waiting.lock()) ok ? asker->forward(tag, body) : asker->answer(tag, PMIX_ERR_NOT_FOUND);
  });
}

void Relay::introduce(JobId other, const std::function<void(bool ok)>& then) {
  introducing_[other].push_back(then);
  if (introducing_[other].size() > 1) return;
  auto conclude = [this, other](bool ok) {
    if (ok) introduced_.insert(other);
    const auto waiting = introducing_.extract(other);
    for (const auto& resume : waiting.mapped()) resume(ok);
  };
  services_.describe(other, [this, conclude](const Result<std::shared_ptr<const Job>>& described) {
    if (!described.ok()) return conclude(false);
    server_.call(to_server::Introduce{layout_of(*described.value())},
                 [conclude](const Result<Buffer>& outcome) { conclude(outcome.ok()); });
  });
}

void Relay::give_up_gets() {
  for (const auto& [rank, client] : clients_) client->stop_awaiting(commits_.never);
}

void Relay::announce_lost(const IdSet& ranks) {
  if (!ranks.empty()) server_.call(to_server::Lost{ranks}, [](const Result<Buffer>& /*done*/) {});
}

void Relay::provide(Rank rank, const PmiServices::Reply<Bytes>& reply) {
  server_.call(to_server::Provide{rank}, [reply](const Result<Buffer>& data) {
    reply(data.ok() ? Result<Bytes>(Bytes(data.value().view())) : data.error());
  });
}

}  // namespace muster::pmix
