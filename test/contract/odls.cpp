// What the daemon relies on in every odls component.
#include <csignal>
#include <muster/odls.hpp>

#include "test/contract/one_host_job.hpp"
#include "test/contract/subject.hpp"

namespace muster::contract {
namespace {

/// A shell script as a rank, with its standard output collected.
class ScriptRank {
 public:
  ScriptRank(Subject<Odls>& odls, Command command, Rank rank = 0) : launch_data_(odls->launch_data(job_)) {
    Pipe pipe = Pipe::open();
    command.descriptors.push_back({pipe.write.get(), STDOUT_FILENO});
    process = odls->launch({job_, rank, launch_data_, std::move(command)},
                           [this](const Exit& exit) { exits.push_back(exit); });
    CHECK_RULE("launch() returns a Process, and does not call the exit handler itself.",
               process != nullptr && exits.empty());
    reader_ = std::move(pipe.read);
    reading_ = odls.loop().when_readable(reader_.get(), [this] { read_some(); });
  }

  /// Whether no process holds its standard output any more.
  bool is_silent() const { return !reading_; }
  bool is_over() const { return is_silent() && !exits.empty(); }

  std::string output;
  std::vector<Exit> exits;

 private:
  void read_some() {
    std::array<char, 256> block{};
    const auto size = ::read(reader_.get(), block.data(), block.size());
    if (size <= 0) return reading_.reset();
    output.append(block.data(), static_cast<std::size_t>(size));
  }

  OneHostJob job_;
  Bytes launch_data_;
  Descriptor reader_;
  Handle reading_;

 public:
  std::unique_ptr<Process> process;  // goes before the job that it was launched with
};

Command shell_rank(Subject<Odls>& odls, const std::string& script) {
  return {{"sh", "-c", script}, odls.services.environment};
}

TEST(odls_reports_each_exit_once, "The exit handler is called once, with the rank's own status.") {
  Subject<Odls> odls;
  std::vector<std::unique_ptr<ScriptRank>> ranks;
  for (Rank rank = 0; rank < OneHostJob::ranks; ++rank)
    ranks.push_back(std::make_unique<ScriptRank>(odls, shell_rank(odls, concat("exit ", rank)), rank));
  odls.run_until([&] { return std::ranges::all_of(ranks, &ScriptRank::is_over); });
  for (Rank rank = 0; rank < OneHostJob::ranks; ++rank) {
    CHECK_EQUAL(ranks[rank]->exits.size(), 1U);
    CHECK_EQUAL(ranks[rank]->exits[0].code, static_cast<int>(rank));
    CHECK_EQUAL(ranks[rank]->exits[0].signal, 0);
  }
}

TEST(odls_hands_over_arguments_environment_and_directory_unchanged,
     "The rank gets the command's arguments, variables and directory unchanged.") {
  Subject<Odls> odls;
  Command command = shell_rank(odls, R"sh(printf '[%s]' "$0" "$1" "$CONTRACT" "$(pwd -P)")sh");
  command.arguments.insert(command.arguments.end(), {"a 'b' $c;", ""});
  command.environment.set("CONTRACT", "two\nlines");
  command.directory = "/";
  const ScriptRank rank(odls, command);
  odls.run_until([&] { return rank.is_over(); });
  CHECK_CONTAINS(rank.output, "[a 'b' $c;][][two\nlines][/]");
}

TEST(odls_hands_over_the_descriptors_of_the_wire_up, "The rank gets the command's descriptors.") {
  Subject<Odls> odls;
  const Pipe wire = Pipe::open();
  CHECK_EQUAL(::write(wire.write.get(), "hello\n", 6), 6);
  Command command = shell_rank(odls, "read -r word <&7 && echo \"got $word\"");
  command.descriptors.push_back({wire.read.get(), 7});
  const ScriptRank rank(odls, command);
  odls.run_until([&] { return rank.is_over(); });
  CHECK_CONTAINS(rank.output, "got hello");
}

TEST(odls_signals_a_rank_together_with_its_children,
     "The Process has a pid, and a signal ends the rank with its children, by that signal or with 128 plus its "
     "number.") {
  Subject<Odls> odls;
  const ScriptRank rank(odls, shell_rank(odls, "(echo ready; exec sleep 100) & wait"));
  odls.run_until([&] { return rank.output.ends_with("ready\n"); });
  CHECK(rank.process->pid() > 0);
  rank.process->signal(SIGTERM);
  odls.run_until([&] { return rank.is_over(); });
  CHECK(rank.exits[0].signal == SIGTERM || rank.exits[0].code == status::signalled + SIGTERM);
  rank.process->signal(SIGKILL);
  CHECK_EQUAL(rank.exits.size(), 1U);
}

TEST(odls_kills_a_dropped_rank_and_says_no_more_of_it,
     "Dropping the Process kills the rank and its children, and the exit handler is not called.") {
  Subject<Odls> odls;
  ScriptRank rank(odls, shell_rank(odls, "trap '' TERM; echo ready; sleep 100"));
  odls.run_until([&] { return rank.output.ends_with("ready\n"); });
  rank.process.reset();
  odls.run_until([&] { return rank.is_silent(); });
  const ScriptRank later(odls, shell_rank(odls, "true"));
  odls.run_until([&] { return later.is_over(); });
  CHECK(rank.exits.empty());
}

TEST(odls_gives_status_127_for_a_missing_program, "A missing program gives status 127, thrown or as the rank's exit.") {
  Subject<Odls> odls;
  try {
    const ScriptRank rank(odls, {{"/no/such/program"}, odls.services.environment});
    odls.run_until([&] { return rank.is_over(); });
    CHECK_EQUAL(rank.exits[0].code, status::not_found);
  } catch (const Error& error) {
    CHECK_EQUAL(error.status(), status::not_found);
  }
}

}  // namespace
}  // namespace muster::contract
