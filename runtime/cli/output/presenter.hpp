// Shows a head's events to the user. It runs inside a private head, or else inside the client.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/cli/output/evidence.hpp"
#include "runtime/cli/output/held_job.hpp"
#include "runtime/cli/output/screen.hpp"
#include "runtime/cli/output/style.hpp"
#include "runtime/head/head.hpp"

namespace muster::cli {

struct Presentation {
  OutputStyle style;
  /// The descriptor for JSON-lines events, if any. On standard output they carry the ranks' output.
  std::optional<int> events;
  /// The plan is the command's result, and so goes to standard output.
  bool dry_run = false;
  bool plan_as_json = false;
  bool explains_waiting = false;
  bool shows_log = true;
  /// False for a command that reports failures in its own way.
  bool reports_failures = false;
  /// The job's time limit, after which a stalled reader is no longer waited for; 0 for none.
  Duration timeout{};
};

/// The folder that holds the job's rank.N folders under --output-filename.
std::string folder_for(const OutputStyle& style, const protocol::client::Started& job);

class Presenter final : public head::EventSink {
 public:
  using Requester = std::function<void(protocol::client::Request)>;

  Presenter(Loop& loop, Presentation presentation);

  /// Where credit goes, and the interrupt when output cannot be written.
  void answer_through(Requester requester) { request_ = std::move(requester); }
  /// Returns false for the events that the client must see as well.
  bool present(const protocol::client::Event& event, Payload payload) override;

  /// A style for one job, in place of the presentation's.
  void set_style(protocol::client::Ticket ticket, OutputStyle style);
  /// Quotes the failed rank's last lines too, if it is called before the next job starts or ends.
  void report(const Error& error, const std::optional<protocol::Evidence>& evidence = {});
  /// Calls back from the loop when all output so far is written and its files are closed, with the reason if some is
  /// lost.
  void when_written(std::function<void(const std::optional<Error>&)> callback);
  /// Once the delay has passed, a file that takes nothing loses the rest of the output: its server may be dead.
  [[nodiscard]] Handle limit_wait_for_files(Duration delay);
  /// Prints what is held back for jobs whose end will never be heard of.
  void end_held();
  /// Shows no more of the launch's progress, because the terminal is needed for a question.
  void hide_progress() { hides_progress_ = true; }

  Screen& screen() { return screen_; }
  OutputWriter& writer() { return writer_; }
  /// The exit status that lost output calls for, or 0.
  int status() const;

 private:
  struct SubmissionDisplay {
    std::optional<OutputStyle> style;
    /// The job itself, then those that it spawned.
    std::vector<JobId> jobs;
    std::set<std::string> folders;
    /// The first few failures of ranks that did not end the job. Those ranks' last lines are shown at the end.
    std::vector<protocol::client::RankFailed> survived;
  };

  void show(const protocol::client::Accepted& accepted);
  void show(const protocol::client::Queued& queued);
  void show(const protocol::client::Plan& plan);
  void show(const protocol::client::Started& started);
  void show(const protocol::client::RankFailed& failed);
  void show(const protocol::client::Restarting& restarting);
  void show(const protocol::client::Finished& finished);
  void show(const protocol::client::Notice& notice);
  void show(const protocol::client::LaunchProgress& progress);
  void show(const protocol::client::Timing& timing);
  void show(const protocol::client::Stacks& stacks);
  void show(const protocol::client::JobUsage& usage);
  void forget_retired();
  void retire(const std::vector<JobId>& jobs);
  void show_output(protocol::Output output, Payload payload);
  const OutputStyle& style_of(const SubmissionDisplay& submission) const;
  void claim_folders(const protocol::client::Started& started);
  Buffer prefixed(const protocol::Output& output, Payload& payload, const std::string& prefix);
  void hold(const protocol::client::Started& job, const OutputStyle& style, const protocol::Output& output,
            Buffer bytes);
  void end_held(JobId job);
  void record(std::string json_line, bool is_message = true);
  void on_write_failure(const Error& why);

  Loop& loop_;
  Duration began_ = loop_.now();
  Presentation presentation_;
  Requester request_;
  OutputWriter writer_;
  Screen screen_{writer_};
  std::map<protocol::client::Ticket, SubmissionDisplay> submissions_;
  std::map<JobId, protocol::client::Started> jobs_;
  /// By the job, or for a group by the first job of its submission.
  std::map<JobId, HeldJob> held_;
  LastLines last_lines_;
  /// The numbers of the jobs that have just ended.
  std::vector<JobId> retired_;
  JobId accepted_ = 0;
  std::string last_reported_;
  std::set<std::string> warnings_shown_;
  std::set<std::tuple<JobId, Rank, protocol::Stream>> open_lines_in_files_;
  std::optional<Error> write_failure_;
  Handle time_limit_;
  bool hides_progress_ = false;
};

}  // namespace muster::cli
