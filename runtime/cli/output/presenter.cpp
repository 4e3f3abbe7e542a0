#include "runtime/cli/output/presenter.hpp"

#include <unistd.h>

#include "framework/toolbox/numbers.hpp"
#include "runtime/cli/awaited_file.hpp"
#include "runtime/cli/output/console.hpp"
#include "runtime/cli/output/drawing.hpp"
#include "runtime/cli/output/format.hpp"
#include "runtime/cli/output/json.hpp"
#include "runtime/cli/output/pattern.hpp"
#include "runtime/cli/output/stack_report.hpp"

namespace muster::cli {

namespace {

using namespace protocol::client;
using protocol::Stream;

std::string prefix_for(const OutputStyle& style, const protocol::Output& output) {
  std::string prefix = style.timestamps ? timestamp() + ' ' : "";
  if (style.tag == OutputStyle::Tag::rank) prefix += concat('[', output.rank, "] ");
  if (style.tag == OutputStyle::Tag::job_rank_and_stream)
    prefix += concat('[', output.job, ',', output.rank, "]<", name_of(output.stream), ">:", style.tag_gap);
  return prefix;
}

bool has_own_folder(const OutputStyle& style, const Started& job) { return style.folder_per_job || job.is_spawned; }

/// Ranks are padded with zeros, so that the folders sort.
Destination file_for(const OutputStyle& style, const protocol::Output& output, const Started& job) {
  const std::string folder = folder_for(style, job);
  const std::string rank = zero_padded(output.rank, std::to_string(job.size - 1).size());
  return {.path = concat(folder, "/rank.", rank, '/', name_of(output.stream)), .folder = folder};
}

Error stuck_on(const std::string& file) { return while_waiting_for(file, Error("dropped the rest of the output")); }

std::string host_of(const Started& job, protocol::DaemonId daemon) {
  return job.daemons.contains(daemon) ? job.hosts[job.daemons.count_below(daemon)] : "";
}

}  // namespace

std::string folder_for(const OutputStyle& style, const Started& job) {
  return has_own_folder(style, job) ? concat(style.folder, '/', job.number) : style.folder;
}

Presenter::Presenter(Loop& loop, Presentation presentation)
    : loop_(loop),
      presentation_(std::move(presentation)),
      writer_(loop, {.on_failure = [this](const Error& why) { on_write_failure(why); },
                     .on_stuck_file = [this](const std::string& path) { report(stuck_on(path)); }}) {}

bool Presenter::present(const Event& event, Payload payload) {
  if (const auto* output = std::get_if<protocol::Output>(&event)) {
    show_output(*output, std::move(payload));
    return true;
  }
  return std::visit(
      [this]<class Kind>(const Kind& kind) {
        if constexpr (requires { this->show(kind); }) {
          this->show(kind);
          return !std::is_same_v<Kind, Started> && !std::is_same_v<Kind, Finished>;
        }
        return false;
      },
      event);
}

int Presenter::status() const {
  if (write_failure_) return write_failure_->status();
  return writer_.has_given_up() ? status::timeout : 0;
}

void Presenter::when_written(std::function<void(const std::optional<Error>&)> callback) {
  auto conclude = [this, callback = std::move(callback)] {
    if (write_failure_ || !writer_.has_given_up()) return callback(write_failure_);
    callback(Error("the rest of the output was dropped, since nothing took it", {}, status::timeout));
  };
  writer_.write({.on_written = std::move(conclude), .action = OutputWriter::Action::close});
}

Handle Presenter::limit_wait_for_files(Duration delay) {
  return loop_.after(delay, [this] { writer_.limit_wait_for_files(); });
}

const OutputStyle& Presenter::style_of(const SubmissionDisplay& submission) const {
  return submission.style ? *submission.style : presentation_.style;
}

/// Puts an earlier run's output aside, even for a job that will write nothing, or that output would pass for this
/// job's. A restart appends to its files.
void Presenter::claim_folders(const Started& started) {
  using enum OutputWriter::Action;
  SubmissionDisplay& submission = submissions_[started.ticket];
  const OutputStyle& style = style_of(submission);
  const auto claim = [&](const std::string& folder, OutputWriter::Action action) {
    if (submission.folders.insert(folder).second) writer_.write({.to = {.folder = folder}, .action = action});
  };
  if (!style.folder.empty())
    claim(folder_for(style, started), has_own_folder(style, started) ? claim_folder : claim_ranks);
  if (!style.results.empty()) claim(style.results, claim_results);
}

void Presenter::set_style(Ticket ticket, OutputStyle style) { submissions_[ticket].style = std::move(style); }

void Presenter::report(const Error& error, const std::optional<protocol::Evidence>& evidence) {
  // One error can arrive twice: a failure to write comes back as the job's failure, and a failure of the head comes as
  // both the job's and the head's.
  if (std::exchange(last_reported_, error.what()) == error.what()) return;
  // The output of a rank that the job goes on without may still be on its way.
  const bool is_complete = evidence && std::ranges::count(retired_, evidence->job) > 0;
  screen_.lines(Stream::error,
                message_for(error, evidence ? lines_of(*evidence, is_complete ? last_lines_.of(*evidence) : "") : ""));
}

void Presenter::show(const Accepted& accepted) {
  accepted_ = accepted.job;
  if (presentation_.events) record(json::event(accepted));
}

void Presenter::show(const Queued& queued) {
  if (presentation_.events) record(json::event(accepted_, queued));
  if (presentation_.explains_waiting)
    screen_.lines(Stream::error, concat("muster: job ", accepted_, " is queued: ", queued.obstacle, '\n'));
}

void Presenter::show(const Plan& plan) {
  screen_.lines(presentation_.dry_run ? Stream::out : Stream::error,
                presentation_.plan_as_json ? json::listing(plan) : draw(plan));
}

void Presenter::show(const Started& started) {
  forget_retired();
  submissions_[started.ticket].jobs.push_back(started.job);
  jobs_[started.job] = started;
  if (!presentation_.dry_run) claim_folders(started);
  if (presentation_.events) record(json::event(started));
  if (presentation_.timeout == Duration::zero() || time_limit_) return;
  // A slow reader is waited for if the job has ended in time. A file that takes nothing is not.
  time_limit_ = loop_.after(presentation_.timeout, [this] {
    if (!jobs_.empty()) writer_.limit_wait();
    writer_.limit_wait_for_files();
  });
}

void Presenter::show(const RankFailed& failed) {
  if (presentation_.events) record(json::event(accepted_, failed));
  if (presentation_.reports_failures) report(failed.why, failed.evidence);
  constexpr std::size_t most_quoted = 16;
  auto& survived = submissions_[failed.ticket].survived;
  if (survived.size() < most_quoted) survived.push_back(failed);
}

void Presenter::show(const Restarting& restarting) {
  if (presentation_.events) record(json::event(accepted_, restarting));
  retire(std::exchange(submissions_[restarting.ticket].jobs, {}));
  if (presentation_.reports_failures) report(account_of(restarting), restarting.evidence);
}

void Presenter::show(const Finished& finished) {
  if (presentation_.events) record(json::event(accepted_, finished));
  const SubmissionDisplay submission = std::move(submissions_[finished.ticket]);
  submissions_.erase(finished.ticket);
  retire(submission.jobs);
  for (const std::string& folder : submission.folders)
    writer_.write({.to = {.folder = folder}, .action = OutputWriter::Action::close});
  for (const RankFailed& failed : submission.survived) {
    const std::string last_lines = failed.evidence ? last_lines_.of(*failed.evidence) : "";
    if (!last_lines.empty()) report(Error(last_lines).at(failed.why.place()));
  }
  if (!finished.failure) return;
  if (presentation_.reports_failures && !finished.already_reported) report(*finished.failure, finished.evidence);
  if (finished.failure->kind() == Error::Kind::timeout && presentation_.timeout > Duration::zero())
    writer_.limit_wait();
}

void Presenter::end_held() {
  while (!held_.empty()) end_held(held_.begin()->first);
}

void Presenter::end_held(JobId job) {
  if (const auto held = held_.extract(job)) held.mapped().end();
}

void Presenter::forget_retired() {
  for (const JobId number : std::exchange(retired_, {})) last_lines_.forget(number);
}

void Presenter::retire(const std::vector<JobId>& jobs) {
  forget_retired();
  for (const JobId job : jobs) {
    retired_.push_back(jobs_.extract(job).mapped().number);
    end_held(job);
  }
}

void Presenter::show(const Stacks& stacks) {
  if (presentation_.events) record(json::event(accepted_, stacks));
  if (presentation_.reports_failures) screen_.lines(Stream::error, stack_report(stacks));
}

void Presenter::show(const JobUsage& usage) {
  if (presentation_.events) record(json::event(usage));
  if (presentation_.reports_failures) screen_.lines(Stream::error, usage_table(usage));
}

void Presenter::show(const Notice& notice) {
  // Hosts that share their files all warn of the same things.
  constexpr std::size_t most_remembered = 256;
  if (!presentation_.shows_log || warnings_shown_.contains(notice.line)) return;
  if (notice.line.starts_with("muster: warning:") && warnings_shown_.size() < most_remembered)
    warnings_shown_.insert(notice.line);
  screen_.lines(Stream::error, notice.line + '\n');
}

void Presenter::show(const LaunchProgress& progress) {
  if (hides_progress_) return;
  const auto awaited = progress.awaited.size();
  screen_.status(awaited == 0 ? ""
                              : concat("muster: ", progress.total - awaited, " of ", progress.total,
                                       " hosts are up; waiting for ", progress.awaited.to_string()));
}

void Presenter::show(const Timing& timing) {
  if (presentation_.events) record(json::event(accepted_, timing));
  screen_.lines(Stream::error, waterfall(timing.stages));
}

void Presenter::show_output(protocol::Output output, Payload payload) {
  const protocol::Credit credit{output.job, output.daemon, output.block};
  const Started& job = jobs_[output.job];
  const SubmissionDisplay& submission = submissions_[job.ticket];
  const OutputStyle& style = style_of(submission);
  // All attempts have one tag, and write on in the same files.
  output.job = job.number;
  Destination kept = style.folder.empty() ? Destination() : file_for(style, output, job);
  if (!payload.empty() && !style.folder.empty()) writer_.write({kept, payload.bytes()});
  const auto expanded = [&](const std::string& pattern) -> std::string {
    if (pattern.empty()) return {};
    const auto group = static_cast<std::size_t>(std::ranges::find(submission.jobs, job.job) - submission.jobs.begin());
    return expand_pattern(pattern, {output.rank, output.job, group, host_of(job, output.daemon),
                                    job.daemons.count_below(output.daemon), loop_.now() - began_});
  };
  const std::string& file = style.files.at(static_cast<std::size_t>(output.stream));
  const std::string prefix = prefix_for(style, output) + expanded(style.prefix);
  if (!file.empty()) kept = {.path = expanded(file)};
  if (!file.empty() && !payload.empty()) writer_.write({kept, prefixed(output, payload, prefix)});
  if (!style.results.empty()) {
    kept = {.path = concat(style.results, '/', name_of(output.stream)), .folder = style.results};
    if (!payload.empty()) writer_.write({kept, prefixed(output, payload, prefix)});
  }
  if (style.only_to_files || !style.results.empty() || (!file.empty() && !style.copies_files)) {
    if (output.stream == Stream::error || job.merges_error)
      last_lines_.add(job.number, job.size, output.rank, kept.path, payload.bytes().view());
  } else if (style.holding != OutputStyle::Holding::none) {
    if (!payload.empty()) hold(job, style, output, prefixed(output, payload, prefix));
  } else if (presentation_.events != STDOUT_FILENO) {
    screen_.output(output, std::move(payload), prefix);
  } else if (!payload.empty()) {
    record(json::event(output, host_of(job, output.daemon), payload.bytes().view()), false);
  }
  if (output.wants_credit) writer_.write({.to = {STDOUT_FILENO}, .on_written = [this, credit] { request_(credit); }});
}

Buffer Presenter::prefixed(const protocol::Output& output, Payload& payload, const std::string& prefix) {
  if (prefix.empty()) return payload.bytes();
  const std::tuple source(output.job, output.rank, output.stream);
  Buffer bytes(with_prefix(payload.bytes().view(), prefix, open_lines_in_files_.erase(source) == 0));
  if (!output.ends_line) open_lines_in_files_.insert(source);
  return bytes;
}

void Presenter::hold(const Started& job, const OutputStyle& style, const protocol::Output& output, Buffer bytes) {
  const bool folds = style.holding == OutputStyle::Holding::folded;
  const JobId key = folds ? job.job : submissions_[job.ticket].jobs.front();
  held_.try_emplace(key, screen_, job, folds).first->second.add(output, std::move(bytes));
}

void Presenter::record(std::string json_line, bool is_message) {
  const Destination to{presentation_.events.value_or(STDOUT_FILENO)};
  writer_.write({.to = to, .payload = Buffer(std::move(json_line)), .is_message = is_message});
}

void Presenter::on_write_failure(const Error& why) {
  if (write_failure_) return;
  write_failure_ = why;
  report(why);
  request_(Interrupt{why});
}

}  // namespace muster::cli
