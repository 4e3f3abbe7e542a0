// Feeds a batch's jobs to the head through a window a little wider than its slots. A job's ticket is its index.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "runtime/cli/batch/job_file.hpp"
#include "runtime/cli/batch/log.hpp"
#include "runtime/cli/batch/tally.hpp"
#include "runtime/cli/session/session.hpp"

namespace muster::cli {

class Feeder {
 public:
  /// The log may be null. The jobs that are `done` are skipped.
  Feeder(Loop& loop, Session& session, const JobFile& file, BatchLog* log, std::vector<bool> done,
         std::uint32_t retries);

  /// Ends the session once every job has ended.
  void start();
  void take(const protocol::client::Event& event);
  /// Starts no more jobs, and ends those that run.
  void wind_down(const Error& why);

 private:
  /// A job that the head has.
  struct Flight {
    std::uint32_t attempt = 1;
    std::optional<Duration> started;
  };

  void count_hosts();
  void size_window(const protocol::client::HostTable& table);
  void feed();
  void submit(protocol::client::Ticket job, std::uint32_t attempt);
  void land(const protocol::client::Finished& finished);
  void retry_or_report(const Error& failure, const protocol::client::Finished& finished, std::uint32_t attempt);
  void record(const protocol::client::Finished& finished, const Flight& flight);
  bool stopping() const { return interruption_ || session_.presenter().status() != 0; }
  void redraw();
  void conclude();

  Loop& loop_;
  Session& session_;
  const JobFile& file_;
  BatchLog* log_;
  std::vector<bool> done_;
  std::uint32_t retries_;
  bool on_terminal_ = ::isatty(STDERR_FILENO) == 1;

  std::size_t next_ = 0;
  std::size_t window_ = 1;
  std::map<protocol::client::Ticket, Flight> flights_;
  std::optional<Error> interruption_;
  Tally tally_;
  Duration began_{};
  Handle redraw_;
  Handle recount_;
};

}  // namespace muster::cli
