#include "runtime/cli/output/tables.hpp"

#include "framework/toolbox/words.hpp"
#include "runtime/cli/output/format.hpp"
#include "runtime/cli/output/state_names.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

using namespace protocol::client;

namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string number_or_dash(std::int64_t number) { return number == 0 ? "-" : std::to_string(number); }

/// Takes out so many columns from `first` on.
void drop_columns(Rows& rows, std::ptrdiff_t first, std::ptrdiff_t count) {
  for (auto& row : rows) row.erase(row.begin() + first, row.begin() + first + count);
}

std::string in_words(const BatchProgress& progress) {
  std::string words = concat(progress.succeeded + progress.failed + progress.skipped, " of ", progress.total, " done");
  if (progress.failed > 0) words += concat(", ", progress.failed, " failed");
  if (progress.skipped > 0) words += concat(", ", progress.skipped, " skipped");
  return words;
}

std::string notes_on(const JobRow& job) {
  std::string notes = job.obstacle.empty() ? "" : concat("  (", job.obstacle, ')');
  if (job.restart_count > 0) notes += concat("  (restart ", job.restart_count, ')');
  if (job.progress) notes += concat("  (", in_words(*job.progress), ')');
  if (job.batch != 0) notes += concat("  (in batch ", job.batch, ')');
  return notes;
}

}  // namespace

std::string job_table(const JobTable& listed) {
  Rows rows{{"JOB", "STATE", "HOST", "PID", "TIME", "CPU", "MEMORY", "GPUS", "COMMAND"}};
  bool any_has_gpus = false;
  for (const JobRow& job : listed.jobs) {
    rows.push_back(
        {concat(job.job),
         job.status.value_or(0) != 0 ? concat(name_of(job.state), ' ', job.status.value_or(0)) : name_of(job.state), "",
         "", readable_time(job.elapsed), "", "", "", job.command + notes_on(job)});
    for (const RankRow& rank : job.ranks) {
      rows.push_back({concat(job.job, '.', rank.rank),
                      rank.status ? concat(name_of(rank.state), ' ', *rank.status) : name_of(rank.state), rank.host,
                      number_or_dash(rank.pid), readable_time(rank.elapsed), readable_time(rank.usage.cpu_time),
                      wording::size(rank.usage.peak_bytes), join(rank.gpus, ",")});
      any_has_gpus = any_has_gpus || !rank.gpus.empty();
    }
  }
  if (!any_has_gpus) drop_columns(rows, 7, 1);
  return table(std::move(rows));
}

std::string host_table(const HostTable& listed) {
  Rows rows{{"HOST", "STATE", "SLOTS", "BUSY", "CORES", "PID", "GPUS", "BUSY_GPUS", "REASON"}};
  for (const HostRow& host : listed.hosts) {
    rows.push_back({host.name, name_of(host.state), concat(host.slots), concat(host.busy_slots),
                    number_or_dash(host.cores), number_or_dash(host.pid), concat(host.gpus), concat(host.busy_gpus),
                    host.note});
  }
  if (std::ranges::count(listed.hosts, 0U, &HostRow::gpus) == std::ssize(listed.hosts)) drop_columns(rows, 6, 2);
  return table(std::move(rows));
}

}  // namespace muster::cli
