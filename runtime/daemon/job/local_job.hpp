// One job's ranks on this host, from their launch until they and all that they left behind are gone.
#pragma once

#include <muster/odls.hpp>

#include "runtime/daemon/job/job_input.hpp"
#include "runtime/daemon/job/job_output.hpp"
#include "runtime/daemon/job/job_parameters.hpp"
#include "runtime/daemon/job/rank_environment.hpp"
#include "runtime/daemon/job/timeline.hpp"
#include "runtime/daemon/site.hpp"
#include "runtime/daemon/wire_up/attendance.hpp"
#include "runtime/daemon/wire_up/wire_up.hpp"

namespace muster::daemon {

class LocalJob {
 public:
  /// Answers `inquiry` when the job has ended here. Throws if the launch message contradicts itself.
  LocalJob(Site& site, protocol::Launch launch, protocol::InquiryId inquiry);

  void start();
  /// The job has ended here; called from the loop.
  Callback on_done;

  JobId id() const { return view_->id(); }
  const JobView& view() const { return *view_; }
  const std::shared_ptr<const JobView>& shared_view() const { return view_; }
  mca::Registry& registry() const { return parameters_.registry(); }
  const std::vector<NamedValue>& inheritance() const { return launch_.inheritance; }
  Timeline& timeline() { return timeline_; }
  /// Null if it could not be set up.
  WireUp* wire_up() { return wire_up_.get(); }
  bool done() const { return phase_ == Phase::done; }

  // ---- Orders of the head
  void await_start(protocol::InquiryId inquiry);
  void terminate(bool at_once);
  void signal(std::optional<Rank> rank, int number);
  void feed(protocol::Feed feed, protocol::InquiryId inquiry) { input_.receive(std::move(feed), inquiry); }
  void credit(std::uint64_t block);
  void ranks_lost(const IdSet& ranks);
  /// Says again what the head may have missed.
  void repeat_reports();
  std::vector<protocol::client::RankRow> rows() const;

  // ---- News from the wire-up
  IdSet cpus_of(Rank rank) const;
  bool oversubscribed() const;
  void initialized(Rank rank, const std::string& component);
  void finalized(Rank rank) { attendance_.finalized(rank); }
  const Attendance& attendance() const { return attendance_; }
  void aborted(Rank rank, int code, const std::string& message);
  void print(Rank rank, protocol::Stream stream, Bytes text);
  const IdSet& local_ranks() const { return local_ranks_; }
  const IdSet& exited_ranks() const { return exited_; }
  const IdSet& lost_ranks() const { return lost_; }
  void deserted(const IdSet& ranks);
  /// Ranks that know only `component` wait for these local ones. One that turns out to know only another is blamed.
  void awaited_in(const std::string& component, const IdSet& ranks);
  /// Reports a failure that is no single rank's.
  void fail(const Error& why);

 private:
  enum class Phase : std::uint8_t {
    launching,
    running,
    lingering,  ///< the ranks have exited, and something of theirs still writes, or uses the grace period
    sweeping,   ///< what they left behind is being killed
    draining,   ///< the rest of their output is being sent
    done,
  };

  struct LocalRank {
    Rank rank = 0;
    IdSet cpus;
    std::unique_ptr<RankStreams> streams;
    std::unique_ptr<Process> process;
    std::optional<Exit> exit;
    Duration started{};
    Duration ended{};
    bool blamed = false;
  };

  void prepare();
  void bind_ranks();
  void launch_some();
  void launch_rank(std::uint32_t index);
  std::unique_ptr<RankStreams> open_streams(std::uint32_t index);
  bool has_input(Rank rank) const;
  void finish_launching();
  /// Notes the stage that ends here in the timeline.
  void enter(Phase phase, const char* ended_stage);
  void exited(LocalRank& rank, const Exit& exit);
  void advance();
  void await_process_groups();
  void linger(std::uint64_t most_bytes_sent);
  void write_off();
  void sweep();
  void end_grace();
  void finish();

  LocalRank* find(Rank rank);
  const std::string& program_of(Rank rank) const;
  std::string place_of(Rank rank) const;
  void blame(LocalRank& rank, const Error& why, bool survivable);
  void blame_if_awaited_elsewhere(LocalRank& rank);
  void fail_at(const std::string& place, const Error& why);
  void report(protocol::Failure failure);
  void report_end();

  Site& site_;
  protocol::InquiryId inquiry_;
  std::shared_ptr<const JobView> view_;
  /// Its layout has moved into the view.
  protocol::Launch launch_;
  std::string host_;
  IdSet local_ranks_;
  JobParameters parameters_;
  mca::Named<Odls> odls_{};
  std::optional<RankEnvironment> environment_;
  Timeline timeline_;
  JobOutput output_;
  JobInput input_;
  std::vector<LocalRank> ranks_;
  std::unique_ptr<WireUp> wire_up_;

  Phase phase_ = Phase::launching;
  Duration phase_began_;
  std::uint32_t launched_ = 0;
  std::uint32_t open_streams_ = 0;
  std::vector<std::uint32_t> out_of_credit_;
  IdSet exited_;
  IdSet lost_;
  Attendance attendance_;
  bool bound_ = false;
  bool was_starved_ = false;
  bool dropped_log_ = false;
  /// A failure that ends the job has been reported, or the head has ended it: no further failure counts.
  bool doomed_ = false;
  /// The process groups that were sent SIGTERM and may use the grace period, if that has begun.
  IdSet in_grace_;
  std::vector<protocol::Failure> failures_;
  std::vector<protocol::InquiryId> awaiting_start_;
  Handle next_step_;
  Handle grace_timer_;
  Handle sparing_sweep_;
};

}  // namespace muster::daemon
