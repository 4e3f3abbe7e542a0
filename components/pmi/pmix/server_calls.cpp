#include "server_calls.hpp"

namespace muster::pmix {
namespace {

class WaitingLibrary final : public Fences::Waiter {
 public:
  WaitingLibrary(ServerProcess& server, Tag tag) : server_(server), tag_(tag) {}
  void answer(const Fences::Outcome& outcome) override { server_.answer(tag_, outcome); }

 private:
  ServerProcess& server_;
  Tag tag_;
};

}  // namespace

PmiServices::Reply<Bytes> ServerCalls::answering(Tag tag) {
  return [this, tag](Result<Bytes> result) {
    if (!result.ok()) return server_.answer(tag, result.error());
    server_.answer(tag, std::vector{Buffer(std::move(result.value()))});
  };
}

void ServerCalls::serve(Tag tag, const to_daemon::Call& /*call*/, const Buffer& payload) {
  services_.call(payload.view(), answering(tag));
}

void ServerCalls::serve(Tag tag, const to_daemon::Meet& call, const Buffer& payload) {
  const auto own = std::ranges::find(call.meeting.who, job_.id(), &Participants::job);
  if (own == call.meeting.who.end()) throw pmix_error(PMIX_ERR_BAD_PARAM);
  IdSet ranks = job_.ranks_on(job_.local_host().value_or(0));
  if (!own->ranks.empty()) ranks = ranks & own->ranks;

  auto enter = [this, tag, call, payload](IdSet entered) {
    fences_.enter(call.meeting, {.job = job_.id(),
                                 .ranks = std::move(entered),
                                 .waiter = std::make_shared<WaitingLibrary>(server_, tag),
                                 .data = call.has_data ? std::optional(Bytes(payload.view())) : std::nullopt,
                                 .limit = call.limit,
                                 .state = Fences::Entry::State::from_library});
  };
  if (!is_plain) return enter(std::move(ranks));
  // libpmix goes on without a client that it has lost, and tells of that loss only in its next turn.
  server_.call(to_server::Ping{}, [this, enter, ranks](const Result<Buffer>& /*pong*/) { enter(ranks & connected()); });
}

void ServerCalls::serve(Tag tag, const to_daemon::Fetch& call, const Buffer& /*payload*/) {
  services_.fetch_answer(call.rank, encode(call.question), answering(tag));
}

void ServerCalls::serve(Tag tag, const to_daemon::Describe& call, const Buffer& /*payload*/) {
  services_.describe(call.job, [this, reply = answering(tag)](const Result<std::shared_ptr<const Job>>& other) {
    if (!other.ok()) return reply(other.error());
    reply(encode(limit_.layout_of(*other.value(), limit_.tables_for(*other.value(), false))));
  });
}

void ServerCalls::serve(Tag /*tag*/, const to_daemon::ClientNews& news, const Buffer& /*payload*/) {
  using enum to_daemon::ClientNews::Kind;
  if (news.kind == connected) clients_.insert(news.rank);
  if (news.kind == finalized || news.kind == dropped) clients_.extract(news.rank);
}

IdSet ServerCalls::connected() const {
  IdSet ranks;
  for (const Rank rank : clients_) ranks.insert(rank);
  return ranks;
}

void ServerCalls::serve(Tag tag, const to_daemon::Abort& call, const Buffer& /*payload*/) {
  services_.aborted(call.rank, call.code, call.message);
  answering(tag)(Bytes());
}

void ServerCalls::serve(Tag tag, const to_daemon::Print& call, const Buffer& /*payload*/) {
  services_.print(call.rank, call.is_error, call.text);
  answering(tag)(Bytes());
}

}  // namespace muster::pmix
