// What the daemon relies on in every pmi component, whatever its protocol. Most jobs speak none.
#include <muster/pmi_extensions.hpp>
#include <set>

#include "framework/toolbox/system_files.hpp"
#include "test/contract/one_host_job.hpp"
#include "test/contract/subject.hpp"

namespace muster::contract {
namespace {

/// Answers questions, and notes each action that it is asked for.
class IdleDaemon final : public ExtendedPmiServices {
 public:
  IdSet cpus_of(Rank /*rank*/) const override { return {}; }
  bool oversubscribed() const override { return false; }
  std::string scratch_directory() const override { return "/nonexistent/scratch"; }
  std::string shared_memory_directory() const override { return "/nonexistent/shared"; }
  const std::vector<NamedValue>& inheritance() const override { return inheritance_; }
  Program program(std::uint32_t /*index*/) const override { return {{"true"}, "/"}; }
  bool is_fault_tolerant() const override { return false; }

  void make_directories() override { note("make_directories"); }
  void initialized(Rank /*rank*/) override { note("initialized"); }
  void finalized(Rank /*rank*/) override { note("finalized"); }
  void aborted(Rank /*rank*/, int /*code*/, const std::string& /*message*/) override { note("aborted"); }
  void failed(const Error& why) override { note(why.what()); }
  void print(Rank /*rank*/, bool /*is_error*/, Bytes /*text*/) override { note("print"); }
  void entered_fence(Rank /*rank*/, const std::vector<Participants>& /*who*/) override { note("entered_fence"); }
  void fence(const std::vector<Participants>& /*who*/, std::optional<Bytes> /*data*/,
             Reply<std::vector<Buffer>> /*reply*/) override {
    note("fence");
  }
  void fetch(RankName /*rank*/, Reply<Bytes> /*reply*/) override { note("fetch"); }
  void publish(NamedValue /*entry*/, Reply<std::monostate> /*reply*/) override { note("publish"); }
  void offer(NamedValue /*entry*/, Reply<std::monostate> /*reply*/) override { note("offer"); }
  void unpublish(std::string /*name*/, Reply<std::monostate> /*reply*/) override { note("unpublish"); }
  void lookup(std::string /*name*/, Duration /*patience*/, Reply<Bytes> /*reply*/) override { note("lookup"); }
  void spawn(Rank /*parent*/, std::vector<SpawnProgram> /*programs*/, std::vector<NamedValue> /*inheritance*/,
             Reply<JobId> /*reply*/) override {
    note("spawn");
  }
  void describe(JobId /*job*/, Reply<std::shared_ptr<const Job>> /*reply*/) override { note("describe"); }
  void list_jobs(Reply<IdSet> /*reply*/) override { note("list_jobs"); }
  void list_ranks(JobId /*job*/, Reply<std::vector<RankStatus>> /*reply*/) override { note("list_ranks"); }
  void topology(Reply<std::string> /*reply*/) override { note("topology"); }
  void call(BytesView /*call*/, Reply<Bytes> /*reply*/) override { note("call"); }
  void entered_series(Rank rank, const std::string& /*series*/, const std::vector<Participants>& who) override {
    entered_fence(rank, who);
  }
  void fence_in_series(const std::string& /*series*/, const std::vector<Participants>& who, std::optional<Bytes> data,
                       Reply<std::vector<Buffer>> reply) override {
    fence(who, std::move(data), std::move(reply));
  }
  void fetch_answer(RankName rank, Bytes /*question*/, Reply<Bytes> reply) override { fetch(rank, std::move(reply)); }

  std::string actions;

 private:
  void note(const char* action) { actions += concat(action, ';'); }

  std::vector<NamedValue> inheritance_;
};

struct ServedJob {
  ServedJob(Subject<Pmi>& subject, JobId id) : pmi(subject), job(id), session(subject->serve(job, daemon)) {
    CHECK_RULE("serve() returns a session for every job.", session != nullptr);
    // What open() has done, such as to start a server, does not count.
    const std::string actions_of_serve = daemon.actions;
    await(&ExtendedPmiSession::open, opened);
    daemon.actions = actions_of_serve;
  }

  void close() { await(&ExtendedPmiSession::close, closed); }

  void await(void (ExtendedPmiSession::*step)(Callback), int& count) {
    auto* extended = session->extension<ExtendedPmiSession>();
    if (extended == nullptr) {
      ++count;
      return;
    }
    (extended->*step)([&count] { ++count; });
    pmi.run_until([&] { return count > 0; });
  }

  /// Runs a rank that never makes contact, as the daemon would.
  void run_rank(Rank rank) {
    Command command{{"true"}, pmi.services.environment};
    session->prepare(rank, command);
    std::optional<Exit> exit;
    const auto process = pmi.services.processes.spawn(command, [&exit](const Exit& how) { exit = how; });
    session->launched(rank);
    pmi.run_until([&] { return exit.has_value(); });
    const Rank wanted = ranks_read + 1;
    if (auto* extended = session->extension<ExtendedPmiSession>()) {
      extended->read_to_end(rank, [this] { ++ranks_read; });
    } else {
      ++ranks_read;
    }
    pmi.run_until([&] { return ranks_read >= wanted; });
    session->exited(rank);
    CHECK_RULE("A rank that never makes contact runs as it would without the component.",
               exit.value_or(Exit{.code = -1}).code == 0 && exit.value_or(Exit{}).signal == 0);
  }

  Subject<Pmi>& pmi;
  OneHostJob job;
  IdleDaemon daemon;
  int opened = 0;
  int closed = 0;
  Rank ranks_read = 0;
  std::unique_ptr<PmiSession> session;
};

std::size_t open_descriptors() { return entries_of("/proc/self/fd").size(); }

TEST(pmi_only_adds_to_a_command,
     "prepare() only adds: it keeps the arguments, the directory, the user's variables and the descriptors.") {
  Subject<Pmi> pmi;
  ServedJob served(pmi, 1);
  const Command before{{"program", "argument"}, {{"MINE=kept"}}, "/", {{1, 1}, {2, 2}}};
  Command command = before;
  served.session->prepare(0, command);
  CHECK(command.arguments == before.arguments);
  CHECK_EQUAL(command.directory, before.directory);
  CHECK_EQUAL(command.environment.get("MINE").value_or(""), "kept");

  std::set<int> targets{STDIN_FILENO};
  for (const auto [source, target] : command.descriptors) {
    CHECK_RULE("A descriptor that prepare() adds is open, and gets a number above 2 that no other has.",
               targets.insert(target).second && ::fcntl(source, F_GETFD) >= 0);
  }
  CHECK(targets.contains(1) && targets.contains(2));
}

TEST(pmi_asks_nothing_for_ranks_that_make_no_contact,
     "For ranks that make no contact it only asks PmiServices questions, and has it do nothing. Only an open() may "
     "do more, where a client could not be served otherwise.") {
  Subject<Pmi> pmi;
  ServedJob first(pmi, 1);
  ServedJob second(pmi, 2);
  for (Rank rank = 0; rank < OneHostJob::ranks; ++rank) {
    first.run_rank(rank);
    second.run_rank(rank);
    second.session->ranks_lost(IdSet::of(rank));
  }
  first.close();
  CHECK_EQUAL(first.daemon.actions + second.daemon.actions, "");
}

TEST(pmi_refuses_once_to_provide_for_a_rank_that_left_nothing,
     "Each provide() for a rank that has ended without data is answered once, with an error.") {
  Subject<Pmi> pmi;
  ServedJob served(pmi, 1);
  std::vector<bool> outcomes;
  auto note = [&outcomes](const Result<Bytes>& data) { outcomes.push_back(data.ok()); };
  served.session->provide(0, note);
  served.run_rank(0);
  served.session->ranks_lost(IdSet::of(0));
  served.session->provide(0, note);
  pmi.run_until([&] { return outcomes.size() >= 2; });
  served.run_rank(1);
  CHECK(outcomes == std::vector{false, false});
}

TEST(pmi_says_once_that_a_session_has_opened_and_closed,
     "An ExtendedPmiSession calls each `done` of open(), read_to_end() and close() once, also if no rank made "
     "contact.") {
  Subject<Pmi> pmi;
  ServedJob served(pmi, 1);
  for (Rank rank = 0; rank < OneHostJob::ranks; ++rank) served.run_rank(rank);
  served.close();
  served.session.reset();
  CHECK(served.opened == 1 && served.closed == 1 && served.ranks_read == OneHostJob::ranks);
}

TEST(pmi_keeps_no_descriptor_of_a_job_that_is_over,
     "A session that is dropped leaves no descriptor open, even for a rank that was never launched.") {
  Subject<Pmi> pmi;
  ServedJob(pmi, 1).run_rank(0);
  const auto before = open_descriptors();
  for (JobId id = 2; id < 10; ++id) {
    ServedJob served(pmi, id);
    served.run_rank(0);
    Command never_launched;
    served.session->prepare(1, never_launched);
  }
  CHECK_EQUAL(open_descriptors(), before);
}

}  // namespace
}  // namespace muster::contract
