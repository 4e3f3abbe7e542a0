#include "runtime/cli/output/held_job.hpp"

#include "runtime/cli/output/held_output.hpp"

namespace muster::cli {

using protocol::Stream;

struct HeldJob::Kept {
  protocol::client::Started job;
  bool folds = false;
  std::array<HeldOutput, 2> streams;
  std::map<Rank, protocol::DaemonId> daemons;

  HeldOutput& of(Stream stream) { return streams.at(static_cast<std::size_t>(stream)); }

  /// Where each host has one rank, the heading is that of `clush -b`.
  std::string heading(const IdSet& ranks) const {
    constexpr std::string_view rule = "---------------\n";
    IdSet ids;
    for (const Rank rank : ranks) ids.insert(daemons.at(rank));
    HostList hosts;
    for (const auto id : ids) hosts.push_back(job.hosts[job.daemons.count_below(id)]);
    std::string who = job.is_spawned ? concat("job ", job.job, ": ") : "";
    if (job.size > job.hosts.size()) who += concat(ranks.size() == 1 ? "rank " : "ranks ", ranks.to_string(), " on ");
    return concat(rule, who, hosts.to_string(), ranks.size() > 1 ? concat(" (", ranks.size(), ')') : "", '\n', rule);
  }
};

HeldJob::HeldJob(Screen& screen, const protocol::client::Started& job, bool folds)
    : screen_(screen), kept_(std::make_shared<Kept>(Kept{job, folds})) {}

void HeldJob::add(const protocol::Output& from, Buffer bytes) {
  screen_.perform(from.stream, [kept = kept_, from, bytes = std::move(bytes)](const auto& /*write*/) {
    if (kept->folds) kept->daemons.emplace(from.rank, from.daemon);
    kept->of(from.stream).add(kept->folds ? from.rank : 0, bytes.view());
  });
}

void HeldJob::end() {
  screen_.status("");
  for (const Stream stream : {Stream::out, Stream::error}) {
    screen_.perform(stream, [kept = kept_, stream](const HeldOutput::Write& write) {
      const HeldOutput held = std::move(kept->of(stream));
      if (kept->folds) {
        held.write_all(write, std::bind_front(&Kept::heading, kept.get()));
      } else {
        held.write_all(write);
      }
    });
  }
}

}  // namespace muster::cli
