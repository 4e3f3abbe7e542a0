#include "server_calls.hpp"

namespace muster::pmix {
namespace {

class UpcallWaiter final : public LocalFences::Waiter {
 public:
  UpcallWaiter(ServerProcess& server, Tag tag, Callback on_failure)
      : server_(server), tag_(tag), on_failure_(std::move(on_failure)) {}

  void answer(const LocalFences::Outcome& outcome) override {
    if (!outcome.ok()) on_failure_();
    server_.answer(tag_, outcome);
  }

 private:
  ServerProcess& server_;
  Tag tag_;
  Callback on_failure_;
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

void ServerCalls::serve(Tag tag, const to_daemon::EnterFence& call, const Buffer& payload) {
  const auto own = std::ranges::find(call.signature.who, job_.id(), &Participants::job);
  if (own == call.signature.who.end()) throw pmix_error(PMIX_ERR_BAD_PARAM);
  IdSet ranks = job_.ranks_on(job_.local_host().value_or(0));
  if (!own->ranks.empty()) ranks = ranks & own->ranks;

  const bool constructs_group = !call.signature.series.empty() && call.has_data;
  if (is_plain && constructs_group && server_.release().is_before(4, 2, 4)) {
    warn(services_,
         "without the relay, a libpmix before 4.2.4 serves groups, and so MPI's sessions, to no newer client; set "
         "pmi_pmix_relay to on, or build Muster with a newer libpmix");
  }

  auto enter = [this, tag, call, payload](IdSet entered) {
    auto on_failure = [this, is_shared_fence = call.is_fence && entered.size() > 1] {
      if (!is_plain || !is_shared_fence || server_.release().is_before(5)) return;
      warn(services_,
           "a fence has failed, and without the relay libpmix 5 and 6 tell only one rank of each host so; set "
           "pmi_pmix_relay to on");
    };
    fences_.enter(call.signature, {.job = job_.id(),
                                   .ranks = std::move(entered),
                                   .waiter = std::make_shared<UpcallWaiter>(server_, tag, on_failure),
                                   .data = call.has_data ? std::optional(Bytes(payload.view())) : std::nullopt,
                                   .limit = call.limit,
                                   .state = LocalFences::Entry::State::from_library});
  };
  if (!is_plain) return enter(std::move(ranks));
  // libpmix goes on without a client that it has lost, and reports the loss only in its next turn. After a ping,
  // connected() has only the ranks that are really in the fence.
  server_.call(to_server::Ping{}, [this, enter, ranks](const Result<Buffer>& /*pong*/) { enter(ranks & connected()); });
}

void ServerCalls::serve(Tag tag, const to_daemon::DirectModex& call, const Buffer& /*payload*/) {
  services_.fetch_answer(call.rank, encode(call.query), answering(tag));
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
