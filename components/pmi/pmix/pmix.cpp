// PMIx, which Open MPI speaks. libpmix serves each job from a process of its own, by one of two paths:
//
//   plain    rank ──tcp── libpmix in the job's ServerProcess, through its public interface alone
//   relayed  rank ──tcp── RankListener, then Client and Relay in the daemon ──unix── libpmix
//
// With the relay, a job that never connects costs only its ranks' variables, unless it is large enough to be offered a
// shared store. relay.hpp has the relay's invariants.
//
// The modex, which is the data that the ranks put and commit, travels with a fence that collects data
// (local_fences.hpp), or on demand as a direct modex (server/direct_modex.cpp asks, and direct_modex_server.hpp
// answers).
#include "pmix_session.hpp"
#include "rank_listener.hpp"

namespace muster::pmix {
namespace {

constexpr std::array parameters{
    Parameter{.name = "timeout",
              .type = Parameter::Type::duration,
              .default_value = "60s",
              .help = "How long libpmix may fail to respond before its job is ended",
              .level = 6,
              .minimum = 100'000},
    Parameter{.name = "relay",
              .type = Parameter::Type::enumeration,
              .default_value = "auto",
              .help = "Whether the daemon relays the ranks' PMIx requests: auto does for the releases of libpmix that "
                      "it knows, and off uses only libpmix's public interface",
              .level = 5,
              .choices = "auto,on,off"},
    Parameter{.name = "table_limit",
              .type = Parameter::Type::integer,
              .default_value = "512",
              .help = "The largest job in which each rank is given the place of every other, at 2 kB for each",
              .level = 5,
              .maximum = std::numeric_limits<std::uint32_t>::max()}};

PmixSettings settings_of(const Parameters& values) {
  const std::string relay = values.string(parameters[1]);
  return {relay == "auto" ? RelayUse::where_tested
          : relay == "on" ? RelayUse::always
                          : RelayUse::never,
          values.duration(parameters[0]), TableLimit(static_cast<std::uint64_t>(values.integer(parameters[2])))};
}

class Pmix final : public Pmi {
 public:
  explicit Pmix(Context& context) : host_{context, settings_of(context.parameters())} {}

  Refusal unavailable() override {
    try {
      listen();
      return std::nullopt;
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::unique_ptr<PmiSession> serve(const Job& job, PmiServices& services) override {
    listen();
    return std::make_unique<PmixSession>(host_, job, *services.extension<ExtendedPmiServices>());
  }

 private:
  void listen() {
    if (listener_ || host_.settings.relay == RelayUse::never) return;
    listener_.emplace(host_.context, std::bind_front(&Pmix::admit, this),
                      std::bind_front(&Pmix::fail_jobs_in_use, this));
    host_.port = listener_->port();
  }

  bool admit(RankListener::PendingClient& client) {
    std::optional<ClientGreeting> greeting;
    try {
      greeting = ClientGreeting::parse(client.bytes());
      if (!greeting) return false;
      if (host_.settings.relay != RelayUse::always && !greeting->release.suits_relay())
        throw Error("its release is unknown");
    } catch (const Error&) {
      PmixSession* session = host_.settings.relay == RelayUse::always ? nullptr : session_named_in(client.bytes());
      if (session == nullptr) throw;
      session->admit_unknown(client.take_unread());
      return true;
    }
    const auto session = host_.sessions.find(greeting->name.job);
    if (session == host_.sessions.end()) throw Error("it names no job on this host");
    if (session->second->has_departed(greeting->name.rank)) {
      session->second->admit_unknown(client.take_unread());
    } else {
      session->second->admit(client.take(), std::move(*greeting));
    }
    return true;
  }

  /// A greeting of any form has its job's name in it, which only the job's ranks know.
  PmixSession* session_named_in(BytesView greeting) const {
    for (const auto& [name, session] : host_.sessions) {
      if (greeting.find(name + '\0') != BytesView::npos) return session;
    }
    return nullptr;
  }

  /// For a client that cannot be accepted. Its job is unknown, so every job that uses PMIx fails.
  void fail_jobs_in_use(const Error& why) {
    bool is_reported = false;
    for (const auto& [name, session] : host_.sessions) is_reported |= session->fail_if_in_use(why);
    if (!is_reported) host_.context.log().warn(why.what(), "; ", why.remedy());
  }

  PmixSession::HostState host_;
  std::optional<RankListener> listener_;
};

}  // namespace
}  // namespace muster::pmix

MUSTER_COMPONENT(pmi, pmix, muster::pmix::Pmix, .priority = 20, .summary = "serves PMIx, which Open MPI speaks",
                 .parameters = muster::pmix::parameters);
