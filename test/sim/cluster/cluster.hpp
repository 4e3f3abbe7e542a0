// A whole DVM in one process, on virtual time: the real head, daemons and components on simulated hosts, and a client.
#pragma once

#include <list>
#include <map>

#include "runtime/head/head.hpp"
#include "runtime/parsing/placement_options.hpp"
#include "test/sim/cluster/computer.hpp"
#include "test/sim/cluster/script.hpp"
#include "test/support/values.hpp"

namespace muster::sim {

struct Blueprint {
  /// Named n1, n2 and so on. The head has a host of its own, named "head".
  std::uint32_t hosts = 4;
  std::uint32_t slots = 2;
  bool standing = false;
  test::Values parameters;
  Model model;
  /// A rank takes up to this long to start.
  Duration rank_start{500};
  /// A login takes between half of this and all of it.
  Duration login_time = std::chrono::milliseconds(100);
  /// The head starts every daemon itself, as under Slurm.
  bool flat_launch = false;
  /// Jobs may use the head's host too.
  bool head_has_slots = false;
  /// Work that may block, such as a hook's start of a job, takes up to this long.
  Duration blocking_time{};
  std::uint32_t min_hosts = 0;
};

/// What has happened to one rank, as seen on its host.
struct RankRecord {
  std::string host;
  std::uint32_t starts = 0;
  /// How often each signal has come.
  std::map<int, std::uint32_t> signals;
  /// How often its data was fetched.
  std::uint32_t fetches = 0;
  /// It has reached its script's end, or an Exit step.
  bool completed = false;
};

/// What the client has heard of one request, and what has happened to its job's ranks.
struct Outcome {
  protocol::client::Ticket ticket = 0;
  JobId job = 0;
  std::optional<Duration> started;
  /// These two are called from the head's loop.
  Callback on_started;
  Callback on_finished;
  bool finished = false;
  Duration finished_at{};
  std::optional<Error> failure;
  bool has_lost_host = false;
  std::vector<Error> survived;
  std::map<Rank, Bytes> output;
  std::uint64_t input_taken = 0;
  std::map<std::string, protocol::client::Stage> stages;
  std::map<Rank, RankRecord> ranks;
  /// The jobs that it has spawned. They have no status of their own.
  std::list<Outcome> spawned;
  /// The attempts that were followed by a restart, each with its failure. The members above are of the last.
  std::list<Outcome> earlier;
  /// Only in an earlier attempt: the hosts that the next one does without.
  std::vector<protocol::client::Replacement> replaced;

  int status() const { return failure ? failure->status() : 0; }
  std::string message() const { return failure ? failure->what() : ""; }
};

class Cluster final : head::EventSink {
 public:
  /// Nothing happens until time runs, so faults can be set up first.
  /// `on_built` is called before the head exists.
  Cluster(std::uint64_t seed, const Blueprint& blueprint, const std::function<void(Cluster&)>& on_built = {});
  ~Cluster() override;

  Network network;
  /// All that any process has logged.
  std::string log;
  /// The last answer to ListHosts.
  std::optional<protocol::client::HostTable> host_table;
  /// What a sample of a running rank gives.
  std::function<stacks::Stack(Rank)> stack_of = [](Rank /*rank*/) { return stacks::Stack{stacks::Activity::asleep}; };
  /// The stacks that were asked for, and those that came unasked before a job's end.
  std::vector<protocol::client::Stacks> stack_reports;

  Computer& computer(const std::string& name) { return *computers_.at(name); }
  static std::string host_name(std::uint32_t number) { return number == 0 ? "head" : concat('n', number); }
  /// As -H names it with its slots.
  static Host as_listed(std::uint32_t number, std::uint32_t slots) {
    return {.name = host_name(number), .slots = slots, .slots_are_limit = true};
  }
  /// The head's number is 0.
  Computer& host(std::uint32_t number) { return computer(host_name(number)); }
  Computer& head() { return computer("head"); }
  Timeline& time() { return network.timeline(); }

  /// Returns the name of a program that follows the script.
  std::string install(Script script);
  /// `request` needs no ticket, program or placement.
  Outcome& submit(Script script, const parsing::PlacementOptions& options = {}, protocol::client::Submit request = {});
  void ask(protocol::client::Request request) { ask_(std::move(request)); }
  /// For a request that is answered by Finished. It needs no ticket.
  template <class Request>
  Outcome& request(Request request) {
    request.ticket = static_cast<protocol::client::Ticket>(outcomes_.size());
    Outcome& outcome = outcomes_[request.ticket] = {request.ticket};
    ask(std::move(request));
    return outcome;
  }
  /// These two fail the test if the answer does not come within an hour.
  const Outcome& finish(const Outcome& outcome);
  void await_hosts();
  /// While the reader is stalled, output gets no credit.
  void stall_reader(bool stalled);
  /// Stops the DVM, and fails the test if a daemon or a rank is left on any host.
  void stop();
  bool stopped() const { return stopped_; }
  void kill_head();
  void require_all_gone();

  // For the simulated components.
  const Duration rank_start;
  const bool flat_launch;
  RankRecord& record_of(RankName rank) { return jobs_.at(rank.job)->ranks[rank.rank]; }
  mca::Catalog& catalog() { return catalog_; }
  const Script& script(const std::string& program) const { return scripts_.at(program); }
  Duration login_time() { return login_time_ / 2 + network.chance().up_to(login_time_ / 2); }
  /// Draws nothing for a time of 0, so that the seeds of the search keep their meaning.
  Duration blocking_time() {
    return blocking_time_ == Duration() ? Duration() : network.chance().up_to(blocking_time_);
  }

 private:
  bool present(const protocol::client::Event& event, Payload payload) override;
  void start_head(mca::Settings settings, head::Setup setup);
  void job_started(const protocol::client::Started& started);
  void job_restarts(const protocol::client::Restarting& restarting);
  void give_credit();

  Duration login_time_;
  Duration blocking_time_;
  mca::Catalog catalog_;
  std::map<std::string, Script> scripts_;
  /// They outlive the computers, whose ranks write to them.
  std::map<protocol::client::Ticket, Outcome> outcomes_;
  std::map<JobId, Outcome*> jobs_;
  std::map<std::string, std::unique_ptr<Computer>> computers_;
  mca::Registry* heads_registry_ = nullptr;
  std::unique_ptr<head::Head> head_;
  bool stopped_ = false;

  std::function<void(protocol::client::Request)> ask_;
  bool reader_stalled_ = false;
  std::vector<protocol::Credit> owed_;
};

}  // namespace muster::sim
