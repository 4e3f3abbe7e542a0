#include "runtime/head/history.hpp"

namespace muster::head {

namespace {

constexpr std::size_t most_single = 10'000;
constexpr std::size_t most_of_batches = 1'000;
constexpr std::size_t most_failures = 4096;
constexpr std::size_t longest_command = 1024;

}  // namespace

void History::add(Record record) {
  const JobId job = record.row.job;
  const bool is_single = record.row.batch == 0;
  if (std::string& command = record.row.command; command.size() > longest_command)
    command = concat(std::string_view(command).substr(0, longest_command), "...");
  add_outcome(job, record.outcome);
  records_[job] = std::move(record);
  std::deque<JobId>& order = is_single ? single_ : of_batches_;
  order.push_back(job);
  if (order.size() <= (is_single ? most_single : most_of_batches)) return;
  records_.erase(order.front());
  order.pop_front();
}

void History::add_outcome(JobId job, const client::Finished& outcome) {
  if (!outcome.failure) return;
  if (const auto found = records_.find(job); found != records_.end() && !found->second.outcome.failure)
    found->second.outcome = outcome;
  failures_.emplace(job, outcome);
  if (failures_.size() > most_failures) forgotten_ = std::max(forgotten_, failures_.extract(failures_.begin()).key());
}

const History::Record* History::find(JobId job) const {
  const auto found = records_.find(job);
  return found == records_.end() ? nullptr : &found->second;
}

client::Finished History::outcome_of(JobId job) const {
  if (const Record* record = find(job)) return record->outcome;
  if (const auto failure = failures_.find(job); failure != failures_.end()) return failure->second;
  if (job > forgotten_) return {};
  throw usage_error(concat("job ", job, " ended too long ago for its status to be known"),
                    "`muster batch --log` keeps every status");
}

std::vector<client::JobRow> History::rows() const {
  std::vector<client::JobRow> rows;
  for (const auto& [job, record] : records_) {
    client::JobRow& row = rows.emplace_back(record.row);
    const auto& failure = record.outcome.failure;
    row.state = failure ? client::JobRow::State::failed : client::JobRow::State::succeeded;
    row.status = failure ? failure->status() : 0;
    row.obstacle.clear();
  }
  return rows;
}

}  // namespace muster::head
