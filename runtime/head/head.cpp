// Wires the head's parts together, and sorts what comes up the tree.
#include "runtime/head/head.hpp"

#include <csignal>

#include "framework/mca/guard.hpp"
#include "runtime/daemon/daemon.hpp"
#include "runtime/head/client_desk.hpp"
#include "runtime/head/rank_desk.hpp"
#include "runtime/link/switchboard.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::head {

namespace {

constexpr Duration idle_time_after_sigterm = std::chrono::seconds(5);

/// This name is part of each PMIx namespace, which a local stranger must not be able to guess.
std::string random_instance(mca::Registry& registry) {
  constexpr std::string_view digits = "0123456789abcdefghijklmnopqrstuv";
  std::string name = "muster-";
  for (const char byte : registry.services().random(16))
    name += digits[static_cast<unsigned char>(byte) % digits.size()];
  return name;
}

}  // namespace

class Head::Parts {
 public:
  Parts(mca::Registry& registry, daemon::Machine& machine, Setup setup, Callback on_stopped)
      : registry_(registry),
        setup_(std::move(setup)),
        on_stopped_(std::move(on_stopped)),
        print_locally_(registry.services().print),
        overlay_(registry, setup_.key.empty() ? registry.services().random(link::key_size) : setup_.key),
        daemon_(registry, machine, overlay_),
        inquiries_(registry.services().loop, overlay_.tree()),
        hosts_(registry, overlay_, inquiries_, setup_, static_cast<std::uint32_t>(machine.hardware().cores().size())),
        dvm_{registry, machine, overlay_, inquiries_, hosts_, setup_.standing} {
    const Parameters& parameters = registry.parameters();
    overlay_.begin(protocol::head_id, {.instance = random_instance(registry),
                                       .program = setup_.program,
                                       .first_joiner = hosts_.first_joiner(),
                                       .fan_out = static_cast<std::uint32_t>(parameters.integer(parameter::fan_out)),
                                       .host_timeout = parameters.duration(parameter::host_timeout)});
    registry.services().print = [this](const std::string& line) { log({0, line}); };
    if (setup_.splices_output) overlay_.tree().routes().use_spools();
    listen_to_tree();
    listen_to_hosts();
    jobs_.on_ended = [this](JobId job) {
      rank_desk_.job_ended(job);
      client_desk_.host_desk().recheck();
      stop_if_left_idle();
      shut_down_if_idle();
    };
    client_desk_.on_stop = std::bind_front(&Parts::stop, this);
    starting_ = dvm_.loop().after({}, [this] { start(); });
  }

  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() { registry_.services().print = print_locally_; }

  ClientDesk& clients() { return client_desk_; }
  const link::Contact& contact() { return overlay_.listen(); }

  void stop(const Error& why) {
    if (stage_ == Stage::serving) stage_ = Stage::ending_jobs;
    starting_.reset();
    jobs_.close(why, Job::EndMode::time_limited);
    shut_down_if_idle();
  }

 private:
  enum class Stage : std::uint8_t { serving, ending_jobs, ending_daemons };

  /// Passes news on to Hosts, except during the shutdown, when daemons go because they were told to.
  template <class... Arguments>
  std::function<void(Arguments...)> while_serving(void (Hosts::*member)(Arguments...)) {
    return [this, member](Arguments... arguments) {
      if (stage_ != Stage::ending_daemons) (hosts_.*member)(arguments...);
    };
  }

  void listen_to_tree() {
    auto& handlers = overlay_.tree().handlers;
    handlers.on_unicast = [this](DaemonId from, BytesView body, Payload payload) {
      dropping_malformed([&] { take_note(from, body, std::move(payload)); });
    };
    handlers.on_answers = [this](const protocol::Answers& answers) {
      dropping_malformed([&] { inquiries_.receive(answers); });
    };
    handlers.on_announcement = [this](BytesView body) {
      dropping_malformed([&] { spread_stalled_fence(decode<protocol::Stalled>(body)); });
    };
    handlers.on_lost = while_serving(&Hosts::daemon_lost);
    handlers.on_overdue = while_serving(&Hosts::overdue);
    handlers.on_adopted = [this] { hosts_.handlers.on_changed(); };
    overlay_.on_launch_failed = while_serving(&Hosts::launch_failed);
    overlay_.on_signal = std::bind_front(&Parts::take_signal, this);
    overlay_.on_join = std::bind_front(&Hosts::admit, &hosts_);
  }

  void listen_to_hosts() {
    hosts_.handlers.on_changed = [this] {
      jobs_.hosts_changed();
      client_desk_.host_desk().recheck();
    };
    hosts_.handlers.on_lost = [this](const IdSet& daemons, const Error& why) {
      if (setup_.standing && (hosts_.startup_is_over() || hosts_.tolerates_losses()))
        print_locally_(concat("muster: ", why.what()));
      jobs_.hosts_lost(daemons, why);
      if (has_outlived_allocation()) stopping_ = dvm_.loop().after({}, [this, why] { stop(why); });
    };
    hosts_.handlers.on_progress = [this](const client::LaunchProgress& progress) { client_desk_.tell_all(progress); };
  }

  void take_signal(DaemonId daemon, int number, bool has_reached_ranks) {
    if (!has_reached_ranks) jobs_.signal_host(daemon, number);
    if (number != SIGTERM || !setup_.standing) return;
    last_job_before_sigterm_ = jobs_.last_id();
    stop_if_left_idle();
  }

  /// Stops a DVM that is idle after a SIGTERM. A scheduler sends that signal when its job ends, and would then wait
  /// long for the daemons. But a user may send it too, so a further job, which shows that the allocation lives, calls
  /// the stop off.
  void stop_if_left_idle() {
    if (last_job_before_sigterm_ != jobs_.last_id() || !jobs_.all().empty()) return;
    stopping_ = dvm_.loop().after(idle_time_after_sigterm, [this] {
      if (last_job_before_sigterm_ == jobs_.last_id()) stop(Error("the DVM has stopped after the scheduler's SIGTERM"));
    });
  }

  /// Whether all of an allocation's hosts are lost while the head lives on, as on a login node once `salloc` has ended.
  bool has_outlived_allocation() {
    return setup_.standing && !setup_.scheduler_job.empty() && !setup_.admits_joiners && hosts_.startup_is_over() &&
           !hosts_.startup_failure() && hosts_.lately_drained().empty() && hosts_.pool().empty();
  }

  void start() {
    const auto failure = mca::guard({}, [this] { hosts_.start(); });
    if (!failure) return;
    client_desk_.disconnect_all(*failure);
    stop(*failure);
  }

  void dropping_malformed(const Callback& action) {
    if (const auto failure = mca::guard({}, action))
      registry_.log("runtime").warn("dropped a message: ", failure->what());
  }

  void take_note(DaemonId from, BytesView body, Payload payload) {
    protocol::Note note = protocol::read_note(body);
    auto* request = std::get_if<protocol::Rpc>(&note);
    if (const auto* output = std::get_if<protocol::Output>(&note)) {
      const Job* job = jobs_.find(output->job);
      if (job != nullptr && job->streams() != nullptr) job->streams()->output(*output, std::move(payload));
    } else if (const auto* failure = std::get_if<protocol::Failure>(&note)) {
      if (Job* job = jobs_.find(failure->job)) job->rank_failed(IdSet::of(from), *failure);
    } else if (const auto* lacking = std::get_if<protocol::HookLacking>(&note)) {
      if (Job* job = jobs_.find(lacking->job)) job->hooks().note_missing(from, lacking->name);
    } else if (const auto* line = std::get_if<protocol::LogLine>(&note)) {
      log(*line);
    } else if (request != nullptr && !std::holds_alternative<protocol::DirectModex>(request->kind)) {
      rank_desk_.serve(from, std::move(*request), body.size());
    } else {
      daemon_.receive(from, std::move(note), payload.bytes());
    }
  }

  void spread_stalled_fence(const protocol::Stalled& stall) {
    IdSet daemons;
    for (const Participants& participants : stall.who) {
      const Job* job = jobs_.find(participants.job);
      if (job != nullptr && job->view() != nullptr) daemons.insert(job->view()->layout().daemons);
    }
    inquiries_.tell(daemons, stall);
  }

  void log(const protocol::LogLine& line) {
    if (const Job* job = jobs_.find(line.job)) return job->submission().tell(client::Notice{line.line});
    if (!client_desk_.tell_all(client::Notice{line.line}) || setup_.standing) print_locally_(line.line);
  }

  void shut_down_if_idle() {
    if (stage_ != Stage::ending_jobs || !jobs_.all().empty()) return;
    stage_ = Stage::ending_daemons;
    overlay_.shut_down([this](const IdSet& lingering) {
      report_lingering(lingering & hosts_.alive());
      daemon_.stop([this] { client_desk_.flush(on_stopped_); });
    });
  }

  void report_lingering(IdSet daemons) {
    daemons.erase(hosts_.starting());
    if (daemons.empty()) return;
    const Error why("the DVM has stopped, but a daemon there did not answer and may remain",
                    concat("if its host is up, it ends by itself after ",
                           wording::seconds(overlay_.identity().host_timeout), " without its parent"));
    client_desk_.report_lingering(why.at(hosts_.place_of(daemons)));
  }

  mca::Registry& registry_;
  Setup setup_;
  Callback on_stopped_;
  std::function<void(const std::string&)> print_locally_;
  Stage stage_ = Stage::serving;
  overlay::Overlay overlay_;
  daemon::Daemon daemon_;
  Inquiries inquiries_;
  Hosts hosts_;
  Dvm dvm_;
  Jobs jobs_{dvm_, setup_.last_job};
  RankDesk rank_desk_{dvm_, jobs_};
  ClientDesk client_desk_{dvm_, jobs_};
  Handle starting_;
  Handle stopping_;
  std::optional<JobId> last_job_before_sigterm_;
};

Head::Head(mca::Registry& registry, daemon::Machine& machine, Setup setup, Callback on_stopped)
    : parts_(std::make_unique<Parts>(registry, machine, std::move(setup), std::move(on_stopped))) {}

Head::~Head() = default;

std::function<void(protocol::client::Request)> Head::attach(std::unique_ptr<Connection> client, EventSink* sink) {
  return parts_->clients().attach(std::move(client), sink);
}

const link::Contact& Head::contact() { return parts_->contact(); }

void Head::stop(const Error& why) { parts_->stop(why); }

}  // namespace muster::head
