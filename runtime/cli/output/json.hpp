// Every JSON document that the job and DVM commands write. Each ends with a newline. The fields are public.
#pragma once

#include <optional>
#include <string>

#include "runtime/protocol/client.hpp"

namespace muster::cli::json {

std::string event(const protocol::client::Accepted& accepted);
std::string event(JobId job, const protocol::client::Queued& queued);
std::string event(const protocol::client::Started& started);
/// Bytes that are not UTF-8 come as "base64" in place of "text".
std::string event(const protocol::Output& output, const std::string& host, BytesView bytes);
std::string event(JobId job, const protocol::client::RankFailed& failed);
std::string event(JobId job, const protocol::client::Restarting& restarting);
std::string event(JobId job, const protocol::client::Timing& timing);
std::string event(JobId job, const protocol::client::Stacks& stacks);
std::string event(const protocol::client::JobUsage& usage);
std::string event(JobId job, const protocol::client::Finished& finished);

std::string listing(const protocol::client::Plan& plan);
std::string listing(const protocol::client::JobTable& table);
std::string listing(const protocol::client::Stacks& stacks);
std::string listing(const protocol::client::HostTable& table);
std::string listing(const protocol::client::CheckReport& report);

/// One run of one line of a batch.
struct Attempt {
  std::uint64_t line = 0;
  std::string command;
  std::uint32_t number = 1;
  Duration time{};
  std::optional<Error> failure;
  /// 0, empty or nothing for a job that did not get so far.
  JobId job = 0;
  HostList hosts;
  /// The CPU time of all ranks, and the highest peak.
  std::optional<Usage> usage;
  std::string output;
};

std::string log_record(const Attempt& attempt);
bool is_whole(std::string_view document);
/// Fills in the line, the command, the output and whether it has failed, or throws a usage error.
Attempt read_log_record(std::string_view text);

}  // namespace muster::cli::json
