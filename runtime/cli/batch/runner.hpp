// Submits a batch's jobs, retries those that fail, and logs each attempt. It keeps a window of jobs at the head that is
// a little wider than the slots. A job's ticket is its index.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "runtime/cli/batch/counts.hpp"
#include "runtime/cli/batch/job_list.hpp"
#include "runtime/cli/batch/log.hpp"
#include "runtime/cli/batch/ready_queue.hpp"
#include "runtime/cli/batch/results.hpp"
#include "runtime/cli/session/session.hpp"

namespace muster::cli {

class BatchRunner {
 public:
  /// The log may be null.
  BatchRunner(Loop& loop, Session& session, JobList& jobs, const CommandLine& line, BatchLog* log, Successes before);

  /// Ends the session once every job has ended.
  void start(const protocol::client::BatchAccepted& batch);
  void take(const protocol::client::Event& event);
  /// Starts no more jobs, and ends those that run.
  void wind_down(const Error& why);

 private:
  using Ticket = protocol::client::Ticket;

  /// A job from its submission until its output is written.
  struct ActiveJob {
    json::Attempt record;
    /// How many of the earlier attempts have failed for a lost host, and so were no retries.
    std::uint32_t losses = 0;
    std::optional<Duration> started;
    OutputStyle style;
    /// The job's time limit; 0 for none. When the job has ended, its files get as long again to take the output.
    Duration limit{};
    Handle time_for_files;
  };

  /// What is to follow an attempt that fails.
  enum class NextStep : std::uint8_t { nothing, retry, free_rerun };

  void count_hosts();
  void size_window(const protocol::client::HostTable& table);
  void fill_window();
  void submit(Ticket job, std::uint32_t attempt, std::uint32_t losses);
  void on_started(const protocol::client::Started& started);
  void await_output(const protocol::client::Finished& finished);
  NextStep step_after(const protocol::client::Finished& finished, const ActiveJob& active) const;
  void report_failure(const protocol::client::Finished& finished, const ActiveJob& active, NextStep next);
  void finish_attempt(Ticket job, const ActiveJob& active, NextStep next);
  void give_up_on(Ticket job);
  void record(const json::Attempt& attempt);
  bool stopping() const { return interruption_ || session_.presenter().status() != 0; }
  bool has_halted() const { return options_.halt > 0 && counts_.failed >= options_.halt; }
  void show_progress();
  void conclude();

  Loop& loop_;
  Session& session_;
  const JobList& jobs_;
  const BatchOptions& options_;
  BatchLog* log_;
  ReadyQueue ready_;
  ResultFolders folders_;
  Successes::ByName replaced_;
  bool reruns_lost_jobs_;
  /// The summary is shown even if all jobs succeed: on a terminal, and in a detached batch's file, whose status nobody
  /// sees.
  bool always_sums_up_;

  std::size_t window_ = 1;
  std::map<Ticket, ActiveJob> active_;
  std::optional<Error> interruption_;
  BatchCounts counts_;
  Duration began_{};
  enum class State : std::uint8_t { waiting, running, concluded };
  State state_ = State::waiting;
  Handle next_progress_;
  Handle recount_;
};

}  // namespace muster::cli
