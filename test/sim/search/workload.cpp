#include "test/sim/search/workload.hpp"

#include <algorithm>

#include "test/sim/cluster/cluster.hpp"

namespace muster::sim {

namespace {

/// A PublishOnce or a lookup that the head takes twice leaves one of the lookups with the wrong answer.
std::vector<Step> publisher_steps(const std::string& name) {
  const std::string once = name + " twice";
  return {step::Publish{name, "value"}, step::PublishOnce{once, "first"}, step::PublishOnce{once, "second"},
          step::Lookup{once, "first"},  step::Lookup{once, "second"},     step::Lookup{once, std::nullopt}};
}

std::vector<Step> steps_in(const Workload& job, std::size_t index, Rank rank, const std::string& child) {
  const Round& round = job.rounds[index];
  const bool leads = rank == round.rank;
  switch (round.kind) {
    case Round::Kind::fence:
      return {step::Fence{}};
    case Round::Kind::barrier:
      return {step::Fence{false}};
    case Round::Kind::print:
      return {step::Print{round.lines}};
    case Round::Kind::names: {
      const auto name = concat(job.number, '/', index);
      return leads ? publisher_steps(name) : std::vector<Step>{step::Lookup{name, "value", for_good}};
    }
    case Round::Kind::fetch:
      return {step::Fence{false}, step::Fetch{(rank + 1) % job.size()}, step::Fence{false}};
    case Round::Kind::spawn: {
      const Workload spawned = Workload::spawned_on(round.host);
      if (leads) return {step::Spawn{child, spawned.size(), spawned.host_option()}};
      return {};
    }
    default:
      return {};
  }
}

}  // namespace

Workload Workload::spawned_on(HostNumber host) {
  const std::uint32_t unused_number = 30;
  return {.number = unused_number,
          .hosts = {host},
          .rounds = {{Round::Kind::fence}, {.kind = Round::Kind::print, .lines = 1}}};
}

std::uint32_t Workload::count(Round::Kind kind) const {
  return static_cast<std::uint32_t>(std::ranges::count(rounds, kind, &Round::kind));
}

std::uint32_t Workload::lines(Round::Kind kind) const {
  std::uint32_t sum = 0;
  for (const Round& round : rounds) sum += round.kind == kind ? round.lines : 0;
  return sum;
}

std::string Workload::host_option() const {
  std::string option;
  for (const auto* some : {&hosts, &spares}) {
    for (const HostNumber host : *some)
      option += concat(option.empty() ? "" : ",", Cluster::host_name(host), ':', ranks_per_host);
  }
  return option;
}

std::vector<Step> Workload::steps_of(Rank rank, const std::string& child) const {
  std::vector<Step> steps;
  std::uint32_t signals = 0;
  for (std::size_t index = 0; index < rounds.size(); ++index) {
    steps.emplace_back(step::SleepUntil{rounds[index].at});
    std::ranges::move(steps_in(*this, index, rank, child), std::back_inserter(steps));
    if (rounds[index].signals(rank)) steps.emplace_back(step::AwaitSignal{signal(), ++signals});
  }
  if (reads_input(rank)) steps.emplace_back(step::Echo{});
  if (is_witness) steps.emplace_back(step::Sleep{for_good});
  if (quitter == rank) steps.emplace_back(step::Exit{quitters_status, quits});
  return steps;
}

Bytes Workload::input() const {
  Bytes text;
  for (std::uint32_t line = 0; line < lines(Round::Kind::input); ++line) text += input_line(line);
  return text;
}

Bytes Workload::output_of(Rank rank) const {
  Bytes text;
  for (std::uint32_t line = 0; line < lines(Round::Kind::print); ++line) text += line_of(rank, line);
  return reads_input(rank) ? text + input() : text;
}

std::uint32_t Workload::signals_to(Rank rank) const {
  return static_cast<std::uint32_t>(
      std::ranges::count_if(rounds, [rank](const Round& round) { return round.signals(rank); }));
}

}  // namespace muster::sim
