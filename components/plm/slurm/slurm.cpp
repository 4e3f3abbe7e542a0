// plm/slurm: starts all daemons as one step of the surrounding Slurm job, with one srun.
#include <sys/mman.h>

#include <deque>
#include <muster/plm.hpp>
#include <muster/shell.hpp>
#include <unordered_map>

#include "framework/toolbox/lifetime.hpp"

namespace muster::slurm {
namespace {

constexpr Parameter srun_program{
    .name = "srun", .type = Parameter::Type::string, .default_value = "srun", .help = "The srun program", .level = 3};
constexpr Parameter srun_arguments{.name = "args",
                                   .type = Parameter::Type::string,
                                   .default_value = "",
                                   .help = "Further options for srun, such as --external-launcher",
                                   .level = 3,
                                   .check = check_words};
constexpr std::array parameters{srun_program, srun_arguments};

// srun tells of a task's end only in prose, so a shell on each node says it in a fixed form. The shell waits out the
// signals of scancel, since Slurm kills all that is left when a task ends, and the daemon must clean up first.
constexpr std::string_view end_mark = "muster-daemon-ended ";
constexpr const char* task_script =
    R"(trap : HUP INT TERM USR1 USR2; "$@"; echo "muster-daemon-ended $SLURMD_NODENAME $?" >&2)";

/// A file in memory, which srun can read at its own pace.
Descriptor file_holding(BytesView bytes) {
  Descriptor file(::memfd_create("muster", MFD_CLOEXEC));
  if (!file || ::pwrite(file.get(), bytes.data(), bytes.size(), 0) != static_cast<ssize_t>(bytes.size())) {
    throw os_error("cannot prepare srun's input");
  }
  return file;
}

/// srun reads the nodes from a file, since those of the largest machines do not fit into one argument.
constexpr int node_list_descriptor = 3;

Command srun_command(const Context& context, const DaemonLaunch& launch) {
  const std::size_t nodes = launch.hosts.size();
  Command command{.environment = context.environment()};
  auto& words = command.arguments;
  words = {context.parameters().string(srun_program), "--job-name=muster",
           concat("--nodelist=/proc/self/fd/", node_list_descriptor), concat("--nodes=", nodes),
           concat("--ntasks=", nodes), "--ntasks-per-node=1",
           // A daemon shares out all that the job has on its node, and does not wait for other steps.
           "--whole", "--overlap", "--cpu-bind=none", "--mpi=none",
           // Muster decides what the loss of one node means for the others.
           "--kill-on-bad-exit=0", "--no-kill", "--wait=0", "--export=ALL", "--chdir=/", "--input=all", "--label"};
  for (auto& word : split_words(context.parameters().string(srun_arguments))) words.push_back(std::move(word));
  words.insert(words.end(), {"/bin/sh", "-c", task_script, "sh"});
  words.insert(words.end(), launch.command.begin(), launch.command.end());
  words.emplace_back("env:SLURMD_NODENAME");

  // The first ones describe the user's tasks, and srun would apply them to the daemons. The last are this host's own.
  for (const char* name : {"SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SLURM_GPUS_PER_TASK",
                           "SLURM_NTASKS_PER_GPU", "SLURM_DISTRIBUTION", "SLURM_HOSTFILE", "SLURM_EXACT",
                           "SLURM_EXCLUSIVE", "SLURM_STDERRMODE", "HOSTNAME", "XDG_RUNTIME_DIR"}) {
    command.environment.unset(name);
  }
  return command;
}

class Step final : public Agents {
 public:
  Step(Context& context, DaemonLaunch launch) : loop_(context.loop()), on_ended_(std::move(launch.on_ended)) {
    for (const auto& host : launch.hosts) names_.push_back(host.name);
    for (std::size_t host = 0; host < names_.size(); ++host) running_.emplace(names_[host], host);

    auto command = srun_command(context, launch);
    context.log().at(verbosity::choice, "starting ", join(command.arguments, " "), " on ", join(names_, ","));
    const auto node_list = file_holding(concat(join(names_, "\n"), '\n'));
    const auto briefing = file_holding(launch.briefing);
    auto errors = Pipe::open();
    command.descriptors = {
        {briefing.get(), STDIN_FILENO}, {errors.write.get(), STDERR_FILENO}, {node_list.get(), node_list_descriptor}};
    errors_ = std::move(errors.read);
    errors_.make_nonblocking();
    try {
      srun_ = context.processes().spawn(command, [this](const Exit& exit) { on_srun_exit(exit); });
      watch_ = loop_.when_readable(errors_.get(), [this] { read_errors(); });
    } catch (const Error& error) {
      end_all(Error(error.cause(), "name srun with --mca plm_slurm_srun PATH, or use ssh with --mca plm ssh"));
    }
  }

  void reported(std::size_t /*host*/) override {}

  // A step cannot lose one task alone. A daemon that starts late is turned away by the head, and exits.
  std::string abandon(std::size_t host) override {
    end(names_[host], LaunchStep::login, Error("srun did not start the daemon"));
    return said_after("srun: ");
  }

 private:
  static constexpr std::size_t max_lines = 200;
  static constexpr std::size_t max_line_bytes = 1000;

  struct Ending {
    std::size_t host;
    LaunchStep step;
    Error why;
  };

  /// Returns whether there may be more.
  bool read_errors() {
    std::array<char, 4096> block{};
    const auto size = ::read(errors_.get(), block.data(), block.size());
    if (size == 0) watch_.reset();
    for (ssize_t i = 0; i < size; ++i) {
      if (block[i] == '\n') {
        on_line(std::exchange(line_, {}));
      } else if (line_.size() < max_line_bytes) {
        line_ += block[i];
      }
    }
    return size > 0;
  }

  /// A line is "srun: TEXT", or "TASK: TEXT" from a node.
  void on_line(std::string line) {
    const auto mark = line.find(end_mark);
    if (mark == std::string::npos) {
      if (lines_.size() == max_lines) lines_.pop_front();
      lines_.push_back(std::move(line));
      return;
    }
    const auto node_and_status = line.substr(mark + end_mark.size());
    const auto space = node_and_status.find(' ');
    const auto said = said_after(line.substr(0, line.find(' ', line.find(':')) + 1));
    end(node_and_status.substr(0, space), LaunchStep::daemon,
        Error(concat("the daemon that srun started ended with status ", node_and_status.substr(space + 1),
                     said.empty() ? "" : ": ", said),
              "check that Muster is installed under the same path on every node"));
    // Muster waits for the last ending, and srun needs that time to close the step. Otherwise the nodes stay busy.
    if (running_.empty()) teller_.reset();
  }

  /// The kept lines that start with `label`, without it.
  std::string said_after(std::string_view label) const {
    std::vector<std::string_view> said;
    for (const std::string_view line : lines_) {
      if (line.starts_with(label)) said.push_back(line.substr(label.size()));
    }
    return join(said, "; ");
  }

  void on_srun_exit(const Exit& exit) {
    while (read_errors()) {
    }
    const auto how =
        exit.signal != 0 ? concat("was ended by signal ", exit.signal) : concat("ended with status ", exit.code);
    end_all(Error(concat("srun ", how, lines_.empty() ? "" : ": ", said_after("")),
                  "check that the Slurm job still runs and holds this host, or use ssh with --mca plm ssh"));
  }

  void end_all(const Error& why) {
    for (const auto& name : names_) end(name, LaunchStep::login, why);
    tell_soon();
  }

  /// Notes a host's first ending. Muster hears of it from the loop.
  void end(const std::string& name, LaunchStep step, const Error& why) {
    auto host = running_.extract(name);
    if (!host) return;
    endings_.push_back({host.mapped(), step, why});
    tell_soon();
  }

  void tell_soon() {
    teller_ = loop_.after({}, [this] { tell_endings(); });
  }

  void tell_endings() {
    const auto alive = lifetime_.watch();
    const auto tell = on_ended_;
    for (const auto& ending : std::exchange(endings_, {})) {
      tell(ending.host, ending.step, ending.why);
      if (alive.expired()) return;
    }
  }

  Loop& loop_;
  decltype(DaemonLaunch::on_ended) on_ended_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> running_;
  std::vector<Ending> endings_;
  std::string line_;
  std::deque<std::string> lines_;
  Descriptor errors_;
  std::unique_ptr<Process> srun_;
  Handle watch_;
  Handle teller_;
  Lifetime lifetime_;
};

class SlurmLauncher final : public Plm {
 public:
  explicit SlurmLauncher(Context& context) : context_(context) {}

  Refusal unavailable() override {
    if (context_.environment().get("SLURM_JOB_ID")) return std::nullopt;
    return "not inside a Slurm job: SLURM_JOB_ID is not set";
  }

  bool launches_trees() const override { return false; }

  std::unique_ptr<Agents> launch(DaemonLaunch launch) override {
    return std::make_unique<Step>(context_, std::move(launch));
  }

 private:
  Context& context_;
};

}  // namespace
}  // namespace muster::slurm

MUSTER_COMPONENT(plm, slurm, muster::slurm::SlurmLauncher, .priority = 75,
                 .summary = "starts the daemons with one srun", .parameters = muster::slurm::parameters);
