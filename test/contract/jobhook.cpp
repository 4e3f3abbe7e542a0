// What the head and the daemons rely on in every job hook.
#include <filesystem>

#include "runtime/job/hooks/chain.hpp"
#include "test/contract/subject.hpp"
#include "test/support/temporary_folder.hpp"

namespace muster::contract {
namespace {

/// A job of two ranks with a GPU each on one host, as either the head or that host shows it to the hook.
class OneSide final : public hooks::HookedJob {
 public:
  OneSide(test::Sandbox& box, JobId id, std::uint32_t local_size) : box_(box), id_(id), local_size_(local_size) {}

  mca::Registry& registry() const override { return box_.registry; }
  muster_job_facts facts() const override {
    const bool is_placed = local_size_ > 0 || is_launched;
    return {.id = id_,
            .name = name_.c_str(),
            .program_count = 1,
            .size = is_placed ? 2U : 0U,
            .host_count = is_placed ? 1U : 0U,
            .host = "here",
            .local_size = local_size_,
            .status = status,
            .cause = status != 0 ? "the job has failed" : "",
            .has_devices = 1,
            .gpu_vendor = local_size_ > 0 ? "nvidia" : ""};
  }
  std::vector<protocol::Program>& programs() override { return commands; }
  Environment environment() const override { return box_.services.environment; }
  const Environment& variables() const override { return variables_; }
  void print(const std::string& line) override { box_.services.print(line); }
  Handle offload(const BlockingWork& work, std::function<void(Result<Bytes>)> done) override {
    return muster::offload(box_.loop(), box_.services.processes, work, std::move(done));
  }
  muster_submitter_facts submitter() const override { return {022, 1, &unlimited_}; }
  Host host(std::uint32_t /*index*/, const std::string& /*hook*/) const override { return {"here", 2, report}; }
  std::string make_directory(const std::string& /*hook*/) override { return folder_.path(); }
  std::optional<muster_coordinator_facts> coordinator(const std::string& /*hook*/) const override {
    return muster_coordinator_facts{"127.0.0.1", 20000};
  }

  /// These two throw the hook's failure.
  void start() {
    await([this](const auto& done) { stack.start(done); });
  }
  void end(hooks::Stage stage) {
    await([this, stage](const auto& done) { stack.end(stage, done, [done] { done(std::nullopt); }); });
  }

  std::vector<protocol::Program> commands{{{"true"}, {}, std::filesystem::current_path()}};
  bool is_launched = false;
  int status = 0;
  std::string report;
  hooks::Chain stack{*this};

 private:
  void await(const auto& begin) {
    std::optional<std::optional<Error>> outcome;
    begin([&outcome](const std::optional<Error>& failure) {
      if (!outcome) outcome = failure;
    });
    box_.run_until([&] { return outcome.has_value(); });
    if (*outcome) throw Error(**outcome);
  }

  test::Sandbox& box_;
  JobId id_;
  std::uint32_t local_size_;
  std::string name_ = concat("contract@", id_);
  Environment variables_;
  muster_limit unlimited_{RLIM_INFINITY, RLIM_INFINITY};
  test::TemporaryFolder folder_;
};

class HookedLife {
 public:
  explicit HookedLife(test::Sandbox& box, JobId id = 1) : box_(box), head_(box, id, 0), host_(box, id, 2) {
    head_.stack.submit();
  }

  bool is_wanted() const { return head_.stack.serves(~0U); }

  void launch() {
    head_.is_launched = true;
    host_.commands = head_.commands;
    host_.stack.choose(head_.stack.plan());
  }
  void prepare() { host_.start(); }
  void prepare_and_cut_short() {
    host_.stack.start([](const auto& /*failure*/) {});
    host_.stack.cancel();
  }

  /// Returns its exit.
  Exit run_rank(Rank rank) {
    const protocol::Program& program = host_.commands.front();
    Command command{program.arguments, box_.services.environment, program.directory};
    command.environment.overlay(program.variables);
    const std::string gpu = concat(rank);
    muster_rank_facts facts{.rank = rank, .local_rank = rank, .gpus = gpu.c_str()};
    host_.stack.start_rank(facts, command);
    std::optional<Exit> exit;
    const auto process = box_.services.processes.spawn(command, [&exit](const Exit& how) { exit = how; });
    facts.pid = process->pid();
    box_.run_until([&] { return exit.has_value(); });
    facts.code = exit->code;
    facts.signal = exit->signal;
    host_.stack.rank_has_exited(facts);
    return *exit;
  }

  void end(int status) {
    host_.end(hooks::job_ending);
    for (const NamedValue& report : host_.stack.reports()) head_.report = report.value;
    finish(status);
  }
  void finish(int status) {
    head_.status = status;
    head_.end(hooks::job_finished);
  }

 private:
  test::Sandbox& box_;
  OneSide head_;
  OneSide host_;
};

bool has_succeeded(const Exit& exit) { return exit.code == 0 && exit.signal == 0; }

TEST(jobhook_lets_a_plain_job_succeed,
     "A job of `true` succeeds: no callback makes a call that is not marked for it, asks for an unknown parameter or "
     "leaves a command with no word.") {
  Subject<mca::JobHook> hook;
  HookedLife job(hook);
  job.launch();
  job.prepare();
  for (const Rank rank : {0, 1}) CHECK(has_succeeded(job.run_rank(rank)));
  job.end(0);
}

TEST(jobhook_lets_jobs_overlap, "Two such jobs succeed when their callbacks are interleaved.") {
  Subject<mca::JobHook> hook;
  HookedLife first(hook, 1);
  HookedLife second(hook, 2);
  for (HookedLife* job : {&first, &second}) job->launch();
  for (HookedLife* job : {&second, &first}) job->prepare();
  CHECK(has_succeeded(second.run_rank(0)));
  for (const Rank rank : {0, 1}) CHECK(has_succeeded(first.run_rank(rank)));
  first.end(0);
  CHECK(has_succeeded(second.run_rank(1)));
  second.end(0);
}

TEST(jobhook_ends_a_job_whose_ranks_never_started, "job_ending copes with ranks that never started.") {
  Subject<mca::JobHook> hook;
  HookedLife job(hook);
  job.launch();
  job.prepare();
  job.end(status::failure);
}

TEST(jobhook_ends_a_job_whose_start_was_cut_short, "job_ending copes with a job_starting that was cut short.") {
  Subject<mca::JobHook> hook;
  HookedLife job(hook);
  job.launch();
  job.prepare_and_cut_short();
  job.end(status::timeout);
}

TEST(jobhook_finishes_a_job_that_was_never_placed, "job_finished copes with a job that has no hosts.") {
  Subject<mca::JobHook> hook;
  HookedLife(hook).finish(status::usage);
}

TEST(jobhook_finishes_a_job_whose_host_gave_no_report, "job_finished copes with a host that gave no report.") {
  Subject<mca::JobHook> hook;
  HookedLife job(hook);
  job.launch();
  job.finish(status::failure);
}

}  // namespace

bool hook_wants_a_job() {
  Subject<mca::JobHook> hook;
  return HookedLife(hook).is_wanted();
}

}  // namespace muster::contract
