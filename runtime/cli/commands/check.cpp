// `muster check`.
#include "framework/toolbox/words.hpp"
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/output/json.hpp"
#include "runtime/cli/session/session.hpp"
#include "runtime/cli/session/submission.hpp"

namespace muster::cli {

namespace {

using protocol::client::CheckReport;

std::string check_table(const CheckReport& report) {
  std::vector<std::vector<std::string>> rows{{"HOSTS", "RESULT", "DETAIL"}};
  for (const auto& row : report.rows) {
    std::vector<std::string> cells{row.hosts.to_string(), row.failed_step.empty() ? "ok" : row.failed_step + " failed"};
    auto lines = split(concat(row.detail, '\n', row.remedy), '\n');
    std::erase(lines, "");
    lines.resize(std::max<std::size_t>(lines.size(), 1));
    for (std::string& text : lines) {
      cells.push_back(std::move(text));
      rows.push_back(std::exchange(cells, {"", ""}));
    }
  }
  return table(std::move(rows));
}

}  // namespace

int check_hosts(daemon::System& system, const CommandLine& line) {
  auto hosts = hosts_for(system.registry(), line);
  const protocol::client::Check check{
      absolute_path(system.registry().services().environment, line.programs.front().directory)};
  Session session(system);
  auto setup = session.setup_for(std::move(hosts));
  setup.try_every_host = true;
  session.fork_head(std::move(setup), Session::Output::through_client);
  session.send(check);
  return session.run({.on_event = [&](const protocol::client::Event& event) {
    const auto* report = std::get_if<CheckReport>(&event);
    if (report == nullptr) return;
    session.presenter().screen().lines(protocol::Stream::out,
                                       line.json ? json::listing(*report) : check_table(*report));
    for (const std::string& words : report->warnings)
      session.presenter().screen().lines(protocol::Stream::error, concat("muster: warning: ", words, '\n'));
    const bool passed = std::ranges::all_of(report->rows, [](const auto& row) { return row.failed_step.empty(); });
    session.end(passed ? 0 : status::failure);
  }});
}

}  // namespace muster::cli
