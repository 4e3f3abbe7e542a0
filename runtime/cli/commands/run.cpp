// `muster run`.
#include <sys/ioctl.h>

#include <csignal>

#include "framework/hardware/gpu_lists.hpp"
#include "framework/hardware/hardware.hpp"
#include "runtime/cli/awaited_file.hpp"
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/commands/job_client.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/mpir.hpp"
#include "runtime/cli/session/input.hpp"
#include "runtime/cli/session/raw_terminal.hpp"
#include "runtime/cli/session/session.hpp"
#include "runtime/cli/session/submission.hpp"
#include "runtime/head/placement/allocation.hpp"
#include "runtime/parsing/request.hpp"

namespace muster::cli {

namespace {

using namespace protocol::client;

/// One job from its submission to its end.
class RunCommand {
 public:
  /// `background` is null without --detach.
  RunCommand(daemon::System& system, const CommandLine& line, Background* background)
      : system_(system), line_(line), background_(background), submit_(make_submission(system.registry(), line)) {}

  int to_end() {
    const auto source = choose_streams();
    Session session(system_, presentation());
    session.forward_signals();
    reach_head(session);
    submit_.spec.supervision.stops_for_debugger = mpir::is_debugged() && !line_.detach;
    submit_.confirms_output = session.is_on_dvm();
    session.send(submit_);

    const Handle resizing =
        submit_.spec.streams.terminal || submit_.spec.streams.interactive ? follow_terminal(session) : nullptr;
    InputPump input(system_.loop(), source, [&](Result<Bytes> block) {
      if (!block.ok()) return session.send(Interrupt{block.error()});
      session.send(Input{0, std::move(block.value())});
    });
    mpir::TablePublisher process_table(system_.loop(), submit_.spec.supervision.stops_for_debugger,
                                       std::bind_front(&Session::send, &session));
    auto on_event = [&](const Event& event) {
      follow(event, session, input);
      process_table.follow(event);
    };
    auto on_asking = [&](bool asking) {
      input.hold(asking);
      terminal_.hold(asking);
    };
    return session.run({.on_event = on_event,
                        .on_interrupt = [&](const Error& why) { interrupt(why, session); },
                        .on_asking = on_asking});
  }

 private:
  bool prints_events() const { return (line_.json && !line_.dry_run) || line_.events == "-"; }

  std::optional<winsize> terminal_size() const {
    winsize size{};
    const bool is_known = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ||
                          (line_.job.streams.interactive && ::ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0);
    return is_known ? std::optional(size) : std::nullopt;
  }

  Handle follow_terminal(Session& session) {
    return system_.loop().when_signalled(SIGWINCH, [this, &session] {
      if (const auto size = terminal_size()) session.send(Resize{size->ws_row, size->ws_col});
    });
  }

  InputPump::Source choose_streams() {
    using Taker = protocol::StreamOptions::Input;
    protocol::StreamOptions& streams = submit_.spec.streams;
    streams.is_shared = line_.detach || is_one_file(STDOUT_FILENO, STDERR_FILENO);
    if (line_.detach || line_.dry_run) return InputPump::Source::nothing;
    if (const auto size = prints_events() ? std::nullopt : terminal_size()) {
      streams.terminal = ::isatty(STDOUT_FILENO) == 1;
      streams.rows = size->ws_row;
      streams.columns = size->ws_col;
    }
    const auto source = line_.job.streams.input == Taker::none ? InputPump::Source::nothing : InputPump::inspect();
    // A rank other than 0 is named even where there is no input, so that the head can refuse one that the job lacks.
    if (source != InputPump::Source::nothing || streams.input_rank != 0 || streams.interactive)
      streams.input = line_.job.streams.input;
    // If the shell puts the client into the background just before it reads, the read must fail rather than stop it.
    if (source == InputPump::Source::terminal) (void)std::signal(SIGTTIN, SIG_IGN);
    return source == InputPump::Source::nothing && streams.input != Taker::none ? InputPump::Source::file : source;
  }

  Presentation presentation() {
    Presentation chosen{.style = line_.style,
                        .dry_run = line_.dry_run,
                        .plan_as_json = line_.dry_run && line_.json,
                        .explains_waiting = !line_.detach,
                        .reports_failures = true,
                        .timeout = submit_.timeout};
    if (prints_events()) {
      chosen.events = STDOUT_FILENO;
    } else if (!line_.events.empty()) {
      events_ = Descriptor(::open(line_.events.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
      if (!events_)
        throw usage_error(os_error("cannot write to " + line_.events).cause(), "give --events another file");
      chosen.events = events_.get();
    }
    return chosen;
  }

  void reach_head(Session& session) {
    mca::Registry& registry = system_.registry();
    if (line_.uses_dvm()) {
      submit_.output_stem = connect_for_jobs(session, registry, line_, background_);
      submit_.spec.settings = settings_of_job(registry);
      return;
    }
    auto setup = session.setup_for(placement::allocate(registry, submit_.placement));
    setup.gpu_lists = gpu_lists_of_all_programs();
    if (!line_.topology.empty()) assume_hardware(setup);
    session.fork_head(std::move(setup), Session::Output::from_head);
  }

  /// The variables that list visible GPUs, if all programs that ask for devices agree on them. Otherwise empty.
  Environment gpu_lists_of_all_programs() const {
    std::optional<Environment> lists;
    for (const protocol::ProgramRequest& program : submit_.placement.programs) {
      if (!program.devices.is_wanted()) continue;
      if (lists && lists->entries != program.devices.lists.entries) return {};
      lists = program.devices.lists;
    }
    return lists.value_or(Environment());
  }

  void assume_hardware(head::Setup& setup) {
    mca::Registry& registry = system_.registry();
    setup.assumed_topology = parsing::read_topology(registry, line_.topology);
    const auto devices_under = [&](Environment environment) {
      override_gpu_lists(environment, setup.gpu_lists);
      return encode(submit_.placement.wants_devices() ? described_devices(registry, line_.topology, environment)
                                                      : Devices());
    };
    setup.assumed_devices = {devices_under(registry.services().environment), devices_under({})};
  }

  void interrupt(const Error& why, Session& session) {
    terminal_.use(false);
    if (session.waits_for_admission()) return session.fail(why);
    session.send(Interrupt{why});
  }

  void follow(const Event& event, Session& session, InputPump& input) {
    if (const auto* accepted = std::get_if<Accepted>(&event)) {
      job_ = accepted->job;
    } else if (const auto* taken = std::get_if<InputTaken>(&event)) {
      input.taken(taken->bytes);
    } else if (const auto* finished = std::get_if<Finished>(&event)) {
      input.stop();
      terminal_.use(false);
      if (const std::string file = input.hung_file(); finished->failure && !file.empty())
        session.presenter().report(while_waiting_for(file, Error("the job's input has stalled")));
      session.end_when_written(finished->failure ? finished->failure->status() : 0, [](const auto& loss) {
        return Written{0, loss};
      });
    } else if (std::holds_alternative<Started>(event) || std::holds_alternative<Queued>(event)) {
      if (background_ != nullptr) background_->detach(job_, session.presenter());
      if (std::holds_alternative<Started>(event)) input.start();
    } else if (const auto* use = std::get_if<TerminalUse>(&event)) {
      terminal_.use(use->is_in_use);
    }
  }

  daemon::System& system_;
  const CommandLine& line_;
  Background* background_;
  Submit submit_;
  Descriptor events_;
  JobId job_ = 0;
  RawTerminal terminal_{system_.loop()};
};

}  // namespace

int run_job(daemon::System& system, const CommandLine& line) {
  return run_job_client(system, line, [&](daemon::System& own, Background* background) {
    return RunCommand(own, line, background).to_end();
  });
}

}  // namespace muster::cli
