// Simulated ranks, with their streams and their wire-up.
#include <csignal>
#include <list>
#include <muster/odls.hpp>
#include <muster/pmi_extensions.hpp>

#include "test/sim/cluster/cluster.hpp"
#include "test/sim/cluster/computer.hpp"

namespace muster::sim {

/// As a pipe does, it holds the writer up while nobody reads.
class SimulatedStreams final : public daemon::RankStreams {
 public:
  SimulatedStreams(Computer& computer, Handlers handlers) : computer_(computer), handlers_(std::move(handlers)) {}

  void write(Buffer bytes, Callback on_written) {
    unread_ = std::move(bytes);
    on_written_ = std::move(on_written);
    pump_soon();
  }

  /// An empty block is the end.
  void read(std::function<void(Buffer)> on_block) {
    on_block_ = std::move(on_block);
    pump_soon();
  }

  void close() {
    closed_ = true;
    on_written_ = nullptr;
    on_block_ = nullptr;
    pump_soon();
  }

  void connect(Command& /*command*/) override { computer_.next_streams = this; }
  void launched() override {}
  void resume() override {
    paused_ = false;
    pump_soon();
  }
  void drain() override {}
  void feed(Buffer block) override {
    input_.push_back(std::move(block));
    pump_soon();
  }

 private:
  void pump_soon() {
    timer_ = computer_.node.after({}, [this] { pump(); });
  }

  void pump() {
    while (!input_.empty() && (closed_ || on_block_)) {
      const Buffer block = input_.front();
      input_.pop_front();
      handlers_.on_fed();
      if (on_block_) std::exchange(on_block_, {})(block);
    }
    if (!unread_.empty()) {
      paused_ = paused_ || handlers_.may_read() == 0;
      if (paused_) return;
      handlers_.on_output(protocol::Stream::out, std::exchange(unread_, {}));
      if (on_written_) std::exchange(on_written_, {})();
    }
    if (closed_ && !std::exchange(ended_, true)) handlers_.on_ended();
  }

  Computer& computer_;
  Handlers handlers_;
  Buffer unread_;
  Callback on_written_;
  std::list<Buffer> input_;
  std::function<void(Buffer)> on_block_;
  bool paused_ = false;
  bool closed_ = false;
  bool ended_ = false;
  Handle timer_;
};

class SimulatedWireUp final : public ExtendedPmiSession {
 public:
  using Release = std::function<void(bool succeeded)>;

  SimulatedWireUp(Computer& computer, const Job& job, PmiServices& daemon)
      : services(daemon), computer_(computer), job_(job), local_size_(job.ranks_on(job.local_host().value()).size()) {}

  void open(Callback done) override { take_time(computer_.opening_time, opening_, std::move(done)); }
  void close(Callback done) override { take_time(computer_.closing_time, closing_, std::move(done)); }
  void prepare(Rank /*rank*/, Command& /*command*/) override { computer_.next_wire_up = this; }

  void finalize(Rank rank) {
    if (computer_.reading_time == Duration()) return services.finalized(rank);
    unread_finalizes_.insert(rank);
  }

  void read_to_end(Rank rank, Callback done) override {
    take_time(computer_.reading_time, readings_[rank], [this, rank, done = std::move(done)] {
      if (unread_finalizes_.contains(rank)) services.finalized(rank);
      done();
    });
  }

  void notified(BytesView event) override { computer_.heard += concat("job ", job_.id(), ": ", event, '\n'); }
  void relatives_lost(JobId job, const IdSet& ranks) override {
    notified(concat("lost ", job, '.', ranks.to_string()));
  }

  const Job& job() const { return job_; }

  void ranks_lost(const IdSet& /*ranks*/) override {
    lost_any_ = true;
    release(std::exchange(waiting_, {}), false);
  }

  void provide(Rank rank, const PmiServices::Reply<Bytes>& reply) override {
    ++computer_.cluster.record_of({job_.id(), rank}).fetches;
    reply(data_of(rank));
  }

  void fetch(Rank rank, const Release& on_release) {
    services.fetch({job_.id(), rank}, [on_release, expected = data_of(rank)](const Result<Bytes>& data) {
      on_release(data.ok() && data.value() == expected);
    });
  }

  void fence(Rank rank, bool with_data, Release on_release) {
    if (lost_any_) return on_release(false);
    const std::vector<Participants> everyone{{job_.id()}};
    services.entered_fence(rank, everyone);
    waiting_.push_back(std::move(on_release));
    if (waiting_.size() < local_size_) return;
    const auto number = ++fences_;
    const auto data = with_data ? std::optional(contribution(job_.local_host().value(), number)) : std::nullopt;
    services.fence(everyone, data, [=, this, ranks = std::exchange(waiting_, {})](Result<std::vector<Buffer>> result) {
      if (result.ok() && with_data) check(result.value(), number);
      release(ranks, result.ok());
    });
  }

  void meet(Rank rank, const Participants& other, const Release& on_release) {
    const std::vector<Participants> both{{job_.id()}, other};
    services.entered_fence(rank, both);
    services.fence(both, std::nullopt, [on_release](const auto& result) { on_release(result.ok()); });
  }

  PmiServices& services;

 private:
  void take_time(Duration time, Handle& timer, Callback done) const {
    if (time == Duration()) return done();
    timer = computer_.node.after(time, std::move(done));
  }

  Bytes data_of(Rank rank) const { return concat("data of ", job_.id(), '.', rank); }

  Bytes contribution(std::uint32_t host, std::uint32_t fence) const {
    return concat(job_.id(), '/', fence, '/', host, std::string(host % 7, '+'));
  }

  void check(const std::vector<Buffer>& blocks, std::uint32_t fence) const {
    CHECK_EQUAL(blocks.size(), job_.host_count());
    for (std::uint32_t host = 0; host < blocks.size(); ++host)
      CHECK_EQUAL(blocks[host].view(), contribution(host, fence));
  }

  static void release(const std::vector<Release>& ranks, bool succeeded) {
    for (const auto& rank : ranks) rank(succeeded);
  }

  Computer& computer_;
  const Job& job_;
  std::uint32_t local_size_;
  std::uint32_t fences_ = 0;
  std::vector<Release> waiting_;
  bool lost_any_ = false;
  Handle opening_;
  Handle closing_;
  IdSet unread_finalizes_;
  std::map<Rank, Handle> readings_;
};

namespace {

class SimulatedRank final : public Process {
 public:
  SimulatedRank(Computer& computer, RankName name, std::vector<Step> steps, ExitHandler on_exit)
      : computer_(computer),
        streams_(*computer.next_streams),
        wire_up_(*computer.next_wire_up),
        record_(computer.cluster.record_of(name)),
        rank_(name.rank),
        steps_(std::move(steps)),
        on_exit_(std::move(on_exit)) {
    ++computer_.live_ranks;
    ++record_.starts;
    record_.host = computer.node.name();
    go_on_after(computer.cluster.network.chance().up_to(computer.cluster.rank_start));
  }

  ~SimulatedRank() override {
    if (on_exit_) --computer_.live_ranks;
  }

  pid_t pid() const override { return static_cast<pid_t>(rank_) + Computer::pid_of_rank_0; }
  Usage usage() const override { return {}; }
  void signal(int number) override {
    ++record_.signals[number];
    if (awaited_signal_) take(*std::exchange(awaited_signal_, std::nullopt));
    if (number == SIGKILL || (number == SIGTERM && !ignores_termination_)) end({.signal = number});
  }

 private:
  void go_on_after(Duration delay) {
    if (ending_) return;
    timer_ = computer_.node.after(delay, [this] {
      if (next_ == steps_.size()) return take(step::Exit{0});
      std::visit([this](const auto& step) { take(step); }, steps_[next_++]);
    });
  }

  void take(step::Sleep step) { go_on_after(step.time); }
  void take(step::SleepUntil step) { go_on_after(step.time - computer_.node.now()); }

  void take(step::Exit step) {
    record_.completed = true;
    end({.code = step.code});
  }

  void take(step::AwaitSignal step) {
    if (record_.signals[step.number] >= step.count) return go_on_after({});
    awaited_signal_ = step;
  }

  void take(step::Print step) {
    if (step.lines == 0 || ending_) return go_on_after({});
    streams_.write(Buffer(line_of(rank_, printed_++)), [this, step] { take(step::Print{step.lines - 1}); });
  }

  void take(step::Echo step) {
    streams_.read([this, step](const Buffer& block) {
      if (block.empty()) return go_on_after({});
      streams_.write(block, [this, step] { take(step); });
    });
  }

  void take(step::Initialize /*step*/) {
    wire_up_.services.initialized(rank_);
    go_on_after({});
  }

  void take(step::Finalize /*step*/) {
    wire_up_.finalize(rank_);
    go_on_after({});
  }

  void take(step::Fence step) { wire_up_.fence(rank_, step.with_data, go_on_or_exit(failed_fence)); }
  void take(const step::Meet& step) { wire_up_.meet(rank_, {step.other, step.its_ranks}, go_on_or_exit(failed_fence)); }
  void take(step::Fetch step) { wire_up_.fetch(step.rank, go_on_or_exit(failed_request)); }
  void take(const step::Publish& step) { wire_up_.services.publish({step.name, step.value}, expect_success<>()); }
  void take(const step::PublishOnce& step) { wire_up_.services.offer({step.name, step.value}, expect_success<>()); }

  void take(const step::Spawn& step) {
    const SpawnProgram program{.arguments = {step.program}, .count = step.count, .hosts = step.hosts};
    wire_up_.services.spawn(rank_, {program}, {}, expect_success<JobId>());
  }

  ExtendedPmiServices& extended() const { return *wire_up_.services.extension<ExtendedPmiServices>(); }
  void take(const step::Call& step) { extended().call(encode(step.call), expect_success<Bytes>()); }

  void take(const step::Inspect& step) {
    step.look(wire_up_.job(), extended());
    go_on_after({});
  }

  void take(const step::Lookup& step) {
    auto reply = [release = go_on_or_exit(failed_request), expected = step.expected](const Result<Bytes>& value) {
      release(value.ok() ? value.value() == expected : !expected);
    };
    wire_up_.services.lookup(step.name, step.patience, reply);
  }

  template <class Value = std::monostate>
  PmiServices::Reply<Value> expect_success() {
    return [release = go_on_or_exit(failed_request)](const Result<Value>& result) { release(result.ok()); };
  }

  SimulatedWireUp::Release go_on_or_exit(int code) {
    return [this, code, step = next_](bool succeeded) {
      const bool is_first_reply = std::exchange(last_answered_, step) < step;
      CHECK(is_first_reply);
      if (!succeeded) return end({code});
      go_on_after({});
    };
  }

  void take(step::IgnoreTermination /*step*/) {
    ignores_termination_ = true;
    go_on_after({});
  }

  void end(Exit exit) {
    if (std::exchange(ending_, true)) return;
    streams_.close();
    timer_ = computer_.node.after({}, [this, exit] {
      --computer_.live_ranks;
      std::exchange(on_exit_, {})(exit);
    });
  }

  Computer& computer_;
  SimulatedStreams& streams_;
  SimulatedWireUp& wire_up_;
  RankRecord& record_;
  Rank rank_;
  std::uint32_t printed_ = 0;
  std::vector<Step> steps_;
  std::size_t next_ = 0;
  std::size_t last_answered_ = 0;
  std::optional<step::AwaitSignal> awaited_signal_;
  ExitHandler on_exit_;
  bool ignores_termination_ = false;
  bool ending_ = false;
  Handle timer_;
};

class SimulatedOdls final : public Odls {
 public:
  explicit SimulatedOdls(Context& context) : computer_(Computer::of(context)) {}

  std::unique_ptr<Process> launch(RankLaunch launch, ExitHandler on_exit) override {
    auto steps = computer_.cluster.script(launch.command.arguments.at(0))(launch.rank);
    const auto restarts = std::stoul(launch.command.environment.get("MUSTER_RESTART_COUNT").value());
    std::erase_if(steps, [restarts](const Step& one) {
      return std::holds_alternative<step::Exit>(one) && std::get<step::Exit>(one).attempts <= restarts;
    });
    return std::make_unique<SimulatedRank>(computer_, RankName{launch.job.id(), launch.rank}, std::move(steps),
                                           std::move(on_exit));
  }

 private:
  Computer& computer_;
};

class SimulatedPmi final : public Pmi {
 public:
  explicit SimulatedPmi(Context& context) : computer_(Computer::of(context)) {}

  std::unique_ptr<PmiSession> serve(const Job& job, PmiServices& services) override {
    return std::make_unique<SimulatedWireUp>(computer_, job, services);
  }

 private:
  Computer& computer_;
};

}  // namespace

constinit const ComponentDescriptor simulated_odls = describe_component<SimulatedOdls>("simulated", {});
constinit const ComponentDescriptor simulated_pmi = describe_component<SimulatedPmi>("simulated", {});

std::unique_ptr<daemon::RankStreams> open_simulated_streams(Computer& computer,
                                                            daemon::RankStreams::Handlers handlers) {
  return std::make_unique<SimulatedStreams>(computer, std::move(handlers));
}

}  // namespace muster::sim
