// PMI-1, which MPICH and its derivatives speak: a key-value store that a barrier makes known to all hosts.
#include <charconv>
#include <muster/codec.hpp>
#include <muster/pmi.hpp>
#include <unordered_map>

#include "channel.hpp"

namespace muster::pmi1 {
namespace {

/// Above the numbers that shell scripts redirect.
constexpr int rank_descriptor = 10;
constexpr const char* mapping_key = "PMI_process_mapping";
constexpr std::size_t most_bytes_put = std::size_t{256} << 20;
constexpr std::size_t most_bytes_shared = std::size_t{1} << 30;
constexpr std::size_t most_bytes_to_spawn = std::size_t{16} << 20;

std::string outcome(bool ok) { return ok ? " rc=0 msg=success" : " rc=-1 msg=failure"; }

std::size_t cost_of(const NamedValue& entry) { return sizeof entry + entry.name.size() + entry.value.size(); }

std::vector<std::uint32_t> hosts_of_ranks(const Job& job) {
  std::vector<std::uint32_t> hosts(job.size());
  for (std::uint32_t host = 0; host < job.host_count(); ++host) {
    for (const Rank rank : job.ranks_on(host)) hosts[rank] = host;
  }
  return hosts;
}

/// MPICH 5 removes its shared memory only in MPI_Finalize. It names the files by the FNV-1a hash of the job's name.
std::string shared_memory_of(const std::string& job_name) {
  std::uint32_t hash = 2166136261U;
  for (const char letter : job_name) hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619U;
  std::array<char, 9> digits{};
  std::to_chars(digits.begin(), digits.end(), hash, 16);
  return concat("/dev/shm/mpich_*_", digits.data(), "_*");
}

class Session final : public PmiSession {
 public:
  Session(Context& context, const Job& job, PmiServices& services) : context_(context), job_(job), services_(services) {
    for (const auto& [name, value] : services.inheritance()) store_[name] = value;
  }

  void prepare(Rank rank, Command& command) override {
    Channel::Handlers handlers{[this, rank](const Request& request) { handle(rank, request); },
                               [this, rank](const Error& error) { fail(rank, error); }, [this] { give_up_store(); }};
    const Channel& channel = channels_.try_emplace(rank, context_.loop(), std::move(handlers)).first->second;
    command.descriptors.push_back({channel.far_end(), rank_descriptor});
    command.environment.set("PMI_FD", concat(rank_descriptor));
    command.environment.set("PMI_RANK", concat(rank));
    command.environment.set("PMI_SIZE", concat(job_.size()));
    if (!services_.inheritance().empty()) command.environment.set("PMI_SPAWNED", "1");
    // MPICH 5 refuses to choose between PMI-1 and PMIx.
    command.environment.set_default("MPIR_CVAR_PMI_VERSION", "1");
  }

  void launched(Rank rank) override { channels_.at(rank).close_far_end(); }

  void exited(Rank rank) override {
    if (const auto channel = channels_.find(rank); channel != channels_.end()) channel->second.finish();
    has_absentee_ |= !ever_initialized_.contains(rank);
    report_vain_waits();
  }

  void ranks_lost(const IdSet& /*ranks*/) override {
    has_lost_ranks_ = true;
    if (!all_in_barrier()) leave_barrier(false);  // Otherwise it may have ended well on other hosts.
  }

 private:
  void claim_shared_memory() {
    try {
      services_.make_directories();
      const auto marker = services_.scratch_directory() + "/mpich.remove";
      if (::symlink(shared_memory_of(job_.name()).c_str(), marker.c_str()) != 0)
        throw os_error("cannot create " + marker);
    } catch (const Error& error) {
      context_.log().at(verbosity::choice, "MPICH's shared memory may stay behind: ", error.what());
    }
  }

  /// MPI_Init asks for the mapping. MPICH 5 then waits for the host's other ranks in shared memory, not in a barrier.
  void report_vain_waits() {
    if (!has_absentee_ || has_lost_ranks_) return;
    for (const Rank rank : asked_for_mapping_& unfinalized_) services_.entered_fence(rank, {{.job = job_.id()}});
  }

  void handle(Rank rank, const Request& request) {
    const std::string& command = request.command();
    context_.log().at(verbosity::trace, "rank ", rank, " sent PMI-1 ", command);
    if (command == "abort")
      return services_.aborted(rank, static_cast<int>(request.number("exitcode")), request.text_or("message", ""));
    if (waiting_.contains(rank)) throw Error("it sent a request before the last one was answered");
    waiting_.insert(rank);

    if (command == "get") return get(rank, request.text("key"));
    if (command == "put") return put(rank, {request.text("key"), request.text("value")});
    if (command == "barrier_in") return enter_barrier(rank);
    if (command == "init") return initialize(rank, request.number("pmi_version"));
    if (command == "finalize") return finalize(rank);
    if (command == "spawn") return spawn(rank, request);
    if (command == "lookup_name") return look_up(rank, request.text("service"));
    if (command == "publish_name")
      return services_.publish({request.text("service"), request.text("port")}, confirm(rank, "publish_result"));
    if (command == "unpublish_name")
      return services_.unpublish(request.text("service"), confirm(rank, "unpublish_result"));
    reply(rank, fact(rank, command));
  }

  std::string fact(Rank rank, const std::string& command) const {
    if (command == "get_appnum") return concat("appnum appnum=", job_.program_of(rank), " rc=0");
    if (command == "get_my_kvsname") return concat("my_kvsname kvsname=", job_.name(), " rc=0");
    if (command == "get_universe_size") return concat("universe_size size=", job_.universe_size(), " rc=0");
    if (command == "get_maxes") {
      return concat("maxes kvsname_max=", longest_store_name, " keylen_max=", longest_key,
                    " vallen_max=", longest_value, " rc=0");
    }
    throw Error(concat("the command '", command.substr(0, longest_key), "' is unknown"));
  }

  void initialize(Rank rank, std::int64_t version) {
    if (version == 1) {
      if (ever_initialized_.empty()) claim_shared_memory();
      ever_initialized_.insert(rank);
      unfinalized_.insert(rank);
      services_.initialized(rank);
    }
    reply(rank, concat("response_to_init pmi_version=1 pmi_subversion=1 rc=", version == 1 ? 0 : -1));
  }

  void finalize(Rank rank) {
    unfinalized_.erase(rank);
    services_.finalized(rank);
    reply(rank, "finalize_ack");
  }

  void put(Rank rank, NamedValue entry) {
    const bool fits =
        entry.name.size() <= longest_key && entry.value.size() <= longest_value && bytes_put_ < most_bytes_put;
    if (fits) {
      bytes_put_ += cost_of(entry);
      store_[entry.name] = entry.value;
      unshared_.push_back(std::move(entry));
    }
    reply(rank, "put_result" + outcome(fits));
  }

  void provide_mapping(Rank rank) {
    if (asked_for_mapping_.empty()) {
      if (auto mapping = process_mapping(hosts_of_ranks(job_))) store_[mapping_key] = std::move(*mapping);
    }
    asked_for_mapping_.insert(rank);
    report_vain_waits();
  }

  void get(Rank rank, const std::string& key) {
    if (key == mapping_key) provide_mapping(rank);
    const auto entry = store_.find(key);
    if (entry == store_.end()) return reply(rank, "get_result rc=-1 msg=key_not_found value=unknown");
    reply(rank, concat("get_result", outcome(true), " value=", entry->second));
  }

  bool all_in_barrier() const {
    return !in_barrier_.empty() && in_barrier_ == job_.ranks_on(job_.host_of(in_barrier_[0]));
  }

  void enter_barrier(Rank rank) {
    in_barrier_.insert(rank);
    if (has_lost_ranks_) return leave_barrier(false);
    const std::vector<Participants> everyone{{.job = job_.id()}};
    services_.entered_fence(rank, everyone);
    if (!all_in_barrier()) return;
    services_.fence(everyone, encode(std::exchange(unshared_, {})), [this](const Result<std::vector<Buffer>>& shares) {
      leave_barrier(shares.ok() && merge(shares.value()));
    });
  }

  bool merge(const std::vector<Buffer>& shares) {
    try {
      for (const Buffer& share : shares) {
        for (NamedValue& entry : decode<std::vector<NamedValue>>(share.view())) {
          bytes_shared_ += cost_of(entry);
          if (bytes_shared_ > most_bytes_shared) throw Error("the job's ranks have put more than 1 GiB in all");
          store_[entry.name] = std::move(entry.value);
        }
      }
      return true;
    } catch (const Error& error) {
      services_.failed(error.at("PMI-1 barrier"));
    } catch (const std::bad_alloc&) {
      give_up_store();
    }
    return false;
  }

  void leave_barrier(bool passed) {
    // MPICH 4 ignores the code in barrier_out, but no client takes another reply for success.
    for (const Rank rank : std::exchange(in_barrier_, {}))
      reply(rank, passed ? "barrier_out" : "barrier_failed rc=-1 msg=a_rank_is_gone");
  }

  void look_up(Rank rank, const std::string& service) {
    services_.lookup(service, Duration::zero(), [this, rank](const Result<Bytes>& port) {
      const bool found = port.ok() && port.value().find_first_of(BytesView(" \n\0", 3)) == Bytes::npos;
      reply(rank, concat("lookup_result", outcome(found), found ? " port=" + port.value() : ""));
    });
  }

  void spawn(Rank rank, const Request& part) {
    bytes_to_spawn_ += part.size();
    if (bytes_to_spawn_ > most_bytes_to_spawn) throw Error("the unfinished spawns on its host take more than 16 MiB");
    if (!spawns_[rank].add(part)) return waiting_.erase(rank);
    Spawn whole = std::move(spawns_.extract(rank).mapped());
    bytes_to_spawn_ -= whole.size;
    services_.spawn(rank, std::move(whole.programs), std::move(whole.inheritance),
                    [this, rank](const auto& job) { reply(rank, concat("spawn_result rc=", job.ok() ? 0 : -1)); });
  }

  PmiServices::Reply<std::monostate> confirm(Rank rank, const char* command) {
    return [this, rank, command](const Result<>& result) { reply(rank, command + outcome(result.ok())); };
  }

  void reply(Rank rank, const std::string& line) {
    waiting_.erase(rank);
    channels_.at(rank).reply(line);
  }

  /// Memory has run out, and reporting that takes some.
  void give_up_store() {
    store_.clear();
    unshared_.clear();
    services_.failed(
        Error(os_error("cannot hold the ranks' PMI-1 data", ENOMEM).cause(), "raise `ulimit -v`, or put less data"));
  }

  void fail(Rank rank, const Error& error) {
    services_.failed(Error(concat("rank ", rank, " broke the PMI-1 protocol: ", error.what()),
                           concat("only an MPI library may use descriptor ", rank_descriptor, " (PMI_FD)")));
  }

  Context& context_;
  const Job& job_;
  PmiServices& services_;
  std::map<Rank, Channel> channels_;
  IdSet ever_initialized_;
  IdSet unfinalized_;
  IdSet asked_for_mapping_;
  bool has_absentee_ = false;
  IdSet waiting_;  // for a reply
  IdSet in_barrier_;
  bool has_lost_ranks_ = false;
  std::unordered_map<std::string, std::string> store_;
  std::vector<NamedValue> unshared_;  // put here since the last barrier
  std::size_t bytes_put_ = 0;
  std::size_t bytes_shared_ = 0;  // by all hosts
  std::map<Rank, Spawn> spawns_;
  std::size_t bytes_to_spawn_ = 0;
};

class Simple final : public Pmi {
 public:
  explicit Simple(Context& context) : context_(context) {}

  std::unique_ptr<PmiSession> serve(const Job& job, PmiServices& services) override {
    return std::make_unique<Session>(context_, job, services);
  }

 private:
  Context& context_;
};

}  // namespace
}  // namespace muster::pmi1

MUSTER_COMPONENT(pmi, simple, muster::pmi1::Simple, .priority = 10, .summary = "serves PMI-1, which MPICH speaks");
