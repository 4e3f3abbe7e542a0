// PMI-1 and PMI-2, which MPICH and its derivatives speak: gives each rank a socket, and serves each request in the
// version that it has come in.
#include "pmi1.hpp"
#include "pmi2.hpp"

namespace muster::simple {
namespace {

/// Above the numbers that shell scripts redirect.
constexpr int rank_descriptor = 10;

class SimpleSession final : public PmiSession {
 public:
  SimpleSession(Context& context, const Job& job, ExtendedPmiServices& services)
      : context_(context), job_(job), services_(services), server_(context, job, services) {}

  void prepare(Rank rank, Command& command) override {
    RankSocket::Handlers handlers{[this, rank](const SimpleRequest& request) { handle(rank, request); },
                                  [this, rank](const Error& error) { fail(rank, error); },
                                  [this] { server_.out_of_memory(); }};
    const RankSocket& socket = sockets_.try_emplace(rank, context_.loop(), std::move(handlers)).first->second;
    command.descriptors.push_back({socket.far_end(), rank_descriptor});
    command.environment.set("PMI_FD", concat(rank_descriptor));
    command.environment.set("PMI_RANK", concat(rank));
    command.environment.set("PMI_SIZE", concat(job_.size()));
    if (!services_.inheritance().empty()) command.environment.set("PMI_SPAWNED", "1");
    // MPICH 5 refuses to choose between PMI-1 and PMIx.
    command.environment.set_default("MPIR_CVAR_PMI_VERSION", "1");
  }

  void launched(Rank rank) override { sockets_.at(rank).close_far_end(); }

  void exited(Rank rank) override {
    if (const auto socket = sockets_.find(rank); socket != sockets_.end()) socket->second.finish();
    server_.exited(rank);
  }

  void ranks_lost(const IdSet& ranks) override { server_.ranks_lost(ranks); }

 private:
  void handle(Rank rank, const SimpleRequest& request) {
    context_.log().at(verbosity::trace, "rank ", rank, " sent PMI-", request.version, ' ', request.command);
    if (request.command == "abort") return abort(rank, request);
    RankSocket& socket = sockets_.at(rank);
    socket.owe_reply();
    if (request.version == 2) return serve_pmi2(server_, rank, request, socket);
    pmi1_.serve(rank, request, socket);
  }

  /// An abort is the same in both versions, may come while another request is open, and has no reply.
  void abort(Rank rank, const SimpleRequest& request) {
    services_.aborted(rank, static_cast<int>(request.number_or("exitcode", 1)),
                      request.text_or("message", request.text_or("msg", "")));
  }

  void fail(Rank rank, const Error& error) {
    const int version = sockets_.at(rank).version();
    services_.failed(Error(concat("rank ", rank, " broke the PMI-", version, " protocol: ", error.what()),
                           concat("only an MPI library may use descriptor ", rank_descriptor, " (PMI_FD)")));
  }

  Context& context_;
  const Job& job_;
  PmiServices& services_;
  std::map<Rank, RankSocket> sockets_;
  Server server_;
  Pmi1 pmi1_{server_};
};

class Simple final : public Pmi {
 public:
  explicit Simple(Context& context) : context_(context) {}

  std::unique_ptr<PmiSession> serve(const Job& job, PmiServices& services) override {
    return std::make_unique<SimpleSession>(context_, job, *services.extension<ExtendedPmiServices>());
  }

 private:
  Context& context_;
};

}  // namespace
}  // namespace muster::simple

MUSTER_COMPONENT(pmi, simple, muster::simple::Simple, .priority = 10,
                 .summary = "serves PMI-1 and PMI-2, which MPICH speaks");
