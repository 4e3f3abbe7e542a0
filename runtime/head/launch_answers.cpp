#include "runtime/head/launch_answers.hpp"

#include <algorithm>

namespace muster::head {

namespace {

template <class Measure>
protocol::Spread spread_of(const std::vector<protocol::RankUsage>& ranks, const JobView& job, Measure measure) {
  std::vector<std::pair<std::uint64_t, Rank>> values;
  values.reserve(ranks.size());
  for (const auto& [rank, usage] : ranks) values.emplace_back(measure(usage), rank);
  std::ranges::sort(values);
  const std::uint64_t median = (values[(values.size() - 1) / 2].first + values[values.size() / 2].first) / 2;
  const auto least = values.front();
  const auto most = values.back();
  const auto [value, outlier] = median - least.first > most.first - median ? least : most;
  return {least.first, median, most.first, outlier, job.host_name(job.host_of(outlier)), value};
}

}  // namespace

void LaunchAnswers::add(const IdSet& daemons, const protocol::RanksEnded& ended) {
  answered.insert(daemons);
  if (ended.any_started) started_on.insert(daemons);
  if (ended.has_hooks_to_end) have_hooks_to_end.insert(daemons);
  for (const auto& [status, ranks] : ended.failed) failed[status].insert(ranks);
  usage.insert(usage.end(), ended.usage.begin(), ended.usage.end());
}

protocol::client::JobUsage LaunchAnswers::usage_report(protocol::client::Ticket ticket, JobId number,
                                                       const JobView& job) const {
  Duration all_cpu_time{};
  for (const protocol::RankUsage& rank : usage) all_cpu_time += rank.usage.cpu_time;
  return {.ticket = ticket,
          .job = number,
          .ranks = static_cast<std::uint32_t>(usage.size()),
          .cpu_microseconds = spread_of(usage, job, [](const Usage& one) { return one.cpu_time.count(); }),
          .peak_bytes = spread_of(usage, job, [](const Usage& one) { return one.peak_bytes; }),
          .all_cpu_time = all_cpu_time};
}

}  // namespace muster::head
