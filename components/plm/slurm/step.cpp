#include "step.hpp"

#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/words.hpp"
#include "task_protocol.hpp"

namespace muster::slurm {
namespace {

constexpr std::size_t max_lines = 200;
constexpr std::size_t max_line_bytes = 1000;

/// The node and the number that follow the mark, if the line has them.
std::vector<std::string> words_after(std::string_view mark, std::string_view line) {
  const auto start = line.find(mark);
  auto words = split(start == std::string_view::npos ? "" : line.substr(start + mark.size()), ' ');
  return words.size() == 2 ? words : std::vector<std::string>();
}

}  // namespace

Step::Step(Context& context, SrunSettings settings, DaemonLaunch launch, StepPlm::SignalHandler on_signal)
    : context_(context), settings_(std::move(settings)), launch_(std::move(launch)), on_signal_(std::move(on_signal)) {
  for (std::size_t host = 0; host < launch_.hosts.size(); ++host) running_.emplace(launch_.hosts[host].name, host);
  if (launch_.command.empty()) {
    start();
  } else {
    probe_and_start();
  }
}

/// Finds out whether srun has --external-launcher by trying it, since --help does not list that option.
void Step::probe_and_start() try {
  const Command probe{{settings_.program, "--external-launcher", "--version"}, context_.environment()};
  probe_ = context_.processes().spawn(probe, [this](const Exit& exit) {
    settings_.has_external_launcher = exit.code == 0 && exit.signal == 0;
    start();
  });
} catch (const Error& error) {
  fail_to_start(error);
}

void Step::start() try {
  if (running_.empty()) return;
  Srun srun = make_srun(context_, settings_, launch_);
  std::vector<std::string> names;
  names.reserve(launch_.hosts.size());
  for (const Host& host : launch_.hosts) names.push_back(host.name);
  context_.log().at(verbosity::choice, "starting ", join(srun.command.arguments, " "), " on ", join(names, ","));

  Pipe input = launch_.command.empty() ? Pipe::open() : Pipe{file_holding(launch_.briefing)};
  Pipe errors = Pipe::open();
  srun.command.descriptors.push_back({input.read.get(), STDIN_FILENO});
  srun.command.descriptors.push_back({errors.write.get(), STDERR_FILENO});
  srun_ = context_.processes().spawn(srun.command, [this](const Exit& exit) { on_srun_exit(exit); });
  input_ = std::move(input.write);
  errors_ = std::move(errors.read);
  errors_.make_nonblocking();
  watch_ = context_.loop().when_readable(errors_.get(), [this] { read_errors(); });
} catch (const Error& error) {
  fail_to_start(error);
}

void Step::fail_to_start(const Error& error) {
  end_all(Error(error.cause(), "name srun with --mca plm_slurm_srun PATH, or use ssh with --mca plm ssh"));
}

// A step cannot lose one task alone. A daemon that starts late is turned away by the head, and exits.
std::string Step::abandon(std::size_t host) {
  input_ = {};
  if (!launch_.command.empty())
    end(launch_.hosts[host].name, LaunchStep::login, Error("srun did not start the daemon"));
  return said_after("srun: ");
}

// ---- What srun prints

/// Returns whether there may be more.
bool Step::read_errors() {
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
void Step::on_line(std::string line) {
  if (const auto ending = words_after(end_mark, line); !ending.empty())
    return on_task_end(ending[0], ending[1], line.substr(0, line.find(' ', line.find(':')) + 1));
  for (const std::string_view mark : {signal_mark, sweep_mark}) {
    const auto signal = words_after(mark, line);
    if (signal.empty()) continue;
    const auto host = running_.find(signal[0]);
    if (const auto number = whole_number<int>(signal[1]); number && host != running_.end())
      on_signal_(host->second, *number, mark == sweep_mark);
    return;
  }
  if (lines_.size() == max_lines) lines_.pop_front();
  lines_.push_back(std::move(line));
}

/// The kept lines that start with `label`, without it.
std::string Step::said_after(std::string_view label) const {
  std::vector<std::string_view> said;
  for (const std::string_view line : lines_) {
    if (line.starts_with(label)) said.push_back(line.substr(label.size()));
  }
  return join(said, "; ");
}

// ---- Endings

void Step::on_task_end(const std::string& node, const std::string& status, std::string_view label) {
  const auto said = said_after(label);
  end(node, LaunchStep::daemon,
      Error(concat("the daemon that srun started ended with status ", status, said.empty() ? "" : ": ", said),
            "check that Muster is installed under the same path on every node"));
  // The last ending is reported only when srun exits. Muster waits for that ending, and so gives srun the time to close
  // the step. Otherwise the nodes would stay busy.
  if (running_.empty()) tell_timer_.reset();
}

void Step::on_srun_exit(const Exit& exit) {
  while (read_errors()) {
  }
  const auto how =
      exit.signal != 0 ? concat("was ended by signal ", exit.signal) : concat("ended with status ", exit.code);
  end_all(Error(concat("srun ", how, lines_.empty() ? "" : ": ", said_after("")),
                "check that the Slurm job still runs and holds this host, or use ssh with --mca plm ssh"));
}

void Step::end_all(const Error& why) {
  for (const Host& host : launch_.hosts) end(host.name, LaunchStep::login, why);
  tell_soon();
}

/// Notes a host's first ending. Muster hears of it from the loop.
void Step::end(const std::string& name, LaunchStep step, const Error& why) {
  auto host = running_.extract(name);
  if (!host) return;
  endings_.push_back({host.mapped(), step, why});
  tell_soon();
}

void Step::tell_soon() {
  tell_timer_ = context_.loop().after({}, [this] { tell_endings(); });
}

void Step::tell_endings() {
  const auto alive = lifetime_.watch();
  const auto tell = launch_.on_ended;
  for (const auto& ending : std::exchange(endings_, {})) {
    tell(ending.host, ending.step, ending.why);
    if (alive.expired()) return;
  }
}

}  // namespace muster::slurm
