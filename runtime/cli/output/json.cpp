#include "runtime/cli/output/json.hpp"

#include <sodium/utils.h>

#include <nlohmann/json.hpp>

#include "runtime/cli/output/format.hpp"
#include "runtime/cli/output/like_hosts.hpp"
#include "runtime/cli/output/stack_report.hpp"
#include "runtime/cli/output/state_names.hpp"

namespace muster::cli::json {

namespace {

using namespace protocol::client;
using Json = nlohmann::ordered_json;

constexpr int log_version = 1;

std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string dumped(const Json& document, int indent = -1) { return json_text(document, indent) + '\n'; }

double seconds_in(Duration time) { return std::chrono::duration<double>(time).count(); }

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json names_in(const HostList& hosts) {
  Json names = Json::array();
  for (std::uint32_t index = 0; index < hosts.size(); ++index) names.push_back(hosts[index]);
  return names;
}

Json event_of(const char* kind, JobId job, const Json& fields) {
  Json event{{"event", kind}, {"time", timestamp()}, {"job", job == 0 ? Json() : Json(job)}};
  event.update(fields);
  return event;
}

Json number_or_null(std::int64_t number) { return number == 0 ? Json() : Json(number); }

Json error_or_null(const std::optional<Error>& error) {
  if (!error) return nullptr;
  return {
      {"place", text_or_null(error->place())}, {"cause", error->cause()}, {"remedy", text_or_null(error->remedy())}};
}

Json ranks_in(const IdSet& ranks) { return std::vector<Rank>(ranks.begin(), ranks.end()); }

Json evidence_or_null(const std::optional<protocol::Evidence>& evidence) {
  if (!evidence) return nullptr;
  Json followers = Json::array();
  for (const auto& [status, ranks] : evidence->followers)
    followers.push_back({{"ranks", ranks_in(ranks)}, {"status", status}});
  return {{"job", evidence->job},
          {"rank", evidence->rank},
          {"pid", evidence->pid},
          {"peak_bytes", evidence->peak_bytes},
          {"core", text_or_null(evidence->core.value_or(""))},
          {"failed_after", followers}};
}

Json outcome_of(const std::optional<Error>& failure, const std::optional<protocol::Evidence>& evidence) {
  return {{"status", failure ? failure->status() : 0},
          {"error", error_or_null(failure)},
          {"evidence", evidence_or_null(evidence)}};
}

Json frames_in(const stacks::Frames& frames) {
  Json all = Json::array();
  for (const auto& [function, file, line, module] : frames) {
    all.push_back({{"function", function},
                   {"file", text_or_null(file)},
                   {"line", number_or_null(line)},
                   {"module", text_or_null(module)}});
  }
  return all;
}

Json groups_of(const Stacks& report) {
  const stacks::Stack unknown;
  Json groups = Json::array();
  for (const ShownGroup& group : groups_in(report)) {
    const stacks::Stack& stack = group.stack != nullptr ? *group.stack : unknown;
    Json threads = Json::array();
    for (const auto& [name, count, frames] : stack.threads)
      threads.push_back({{"name", name}, {"count", count}, {"frames", frames_in(frames)}});
    groups.push_back({{"job", group.job},
                      {"ranks", ranks_in(group.ranks)},
                      {"hosts", names_in(group.hosts)},
                      {"pid", number_or_null(group.pid)},
                      {"state", group.state()},
                      {"waits_for", text_or_null(stack.waits_for)},
                      {"frames", frames_in(stack.frames)},
                      {"threads", threads},
                      {"note", text_or_null(stack.note)}});
  }
  return {{"groups", groups}};
}

template <class Convert>
Json spread_of(const protocol::Spread& spread, Convert convert) {
  return {{"min", convert(spread.least)},
          {"median", convert(spread.median)},
          {"max", convert(spread.most)},
          {"outlier",
           {{"rank", spread.outlier}, {"host", spread.outliers_host}, {"value", convert(spread.outliers_value)}}}};
}

Error no_log_record() {
  return usage_error("this is no record of a batch's log", "give --log the file that the earlier run wrote");
}

std::string base64_of(BytesView bytes) {
  std::string text(sodium_base64_encoded_len(bytes.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
  sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                    sodium_base64_VARIANT_ORIGINAL);
  text.pop_back();
  return text;
}

Bytes from_base64(const std::string& text) {
  Bytes bytes(text.size(), '\0');
  std::size_t size = 0;
  const int result = sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                                       text.size(), nullptr, &size, nullptr, sodium_base64_VARIANT_ORIGINAL);
  if (result != 0) throw no_log_record();
  return bytes.substr(0, size);
}

/// Nothing if some string in it is not UTF-8.
std::optional<std::string> dumped_exactly(const Json& document) try {
  return document.dump() + '\n';
} catch (const Json::type_error&) {
  return std::nullopt;
}

Json row_of(const RankRow& rank) {
  return {{"rank", rank.rank},
          {"host", rank.host},
          {"state", name_of(rank.state)},
          {"pid", number_or_null(rank.pid)},
          {"seconds", seconds_in(rank.elapsed)},
          {"cpu_seconds", seconds_in(rank.usage.cpu_time)},
          {"peak_bytes", rank.usage.peak_bytes},
          {"status", rank.status ? Json(*rank.status) : Json()},
          {"gpus", rank.gpus}};
}

/// The members "pus", "gpus" and "nic" of each local rank, as text.
std::vector<std::string> hardware_members(const LikeHosts& group) {
  std::vector<std::string> members;
  for (const IdSet& pus : group.pus) {
    std::vector<std::string> gpus;
    Json nic;
    if (group.devices != nullptr) {
      const Devices& own = group.devices->devices;
      const RankDevices& of_rank = group.devices->of_ranks.at(members.size());
      for (const auto gpu : of_rank.gpus) gpus.push_back(json_text(own.gpus.at(gpu).label()));
      if (of_rank.nic) nic = own.nics.at(*of_rank.nic).name;
    }
    members.push_back(concat("\"pus\": ", json_text(text_or_null(pus.to_string())), ", \"gpus\": [", join(gpus, ", "),
                             "], \"nic\": ", json_text(nic)));
  }
  return members;
}

}  // namespace

std::string event(const Accepted& accepted) { return dumped(event_of("accepted", accepted.job, Json::object())); }

std::string event(JobId job, const Queued& queued) {
  return dumped(event_of("queued", job, {{"waits_for", queued.obstacle}}));
}

std::string event(const Started& started) {
  return dumped(
      event_of("started", started.number,
               {{"size", started.size}, {"hosts", names_in(started.hosts)}, {"restart_count", started.restart_count}}));
}

std::string event(const protocol::Output& output, const std::string& host, BytesView bytes) {
  Json event = event_of("output", output.job,
                        {{"rank", output.rank}, {"host", host}, {"stream", name_of(output.stream)}, {"text", bytes}});
  if (auto line = dumped_exactly(event)) return std::move(*line);
  event.erase("text");
  event["base64"] = base64_of(bytes);
  return dumped(event);
}

std::string event(JobId job, const RankFailed& failed) {
  Json fields = outcome_of(failed.why, failed.evidence);
  fields["ranks"] = ranks_in(failed.ranks);
  return dumped(event_of("rank_failed", failed.ranks.empty() ? job : failed.job, fields));
}

std::string event(JobId job, const Restarting& restarting) {
  Json fields = outcome_of(restarting.why, restarting.evidence);
  fields["restart_count"] = restarting.count;
  fields["replaced"] = Json::array();
  for (const Replacement& one : restarting.replaced)
    fields["replaced"].push_back({{"host", one.host}, {"by", one.spare}});
  return dumped(event_of("restarting", job, fields));
}

std::string event(JobId job, const Timing& timing) {
  Json stages = Json::array();
  for (const Stage& stage : timing.stages) {
    stages.push_back({{"name", stage.name},
                      {"start_seconds", seconds_in(stage.whole.start)},
                      {"end_seconds", seconds_in(stage.whole.end)},
                      {"slowest_host", text_or_null(stage.slowest_host)},
                      {"slowest_seconds", seconds_in(stage.slowest.length())}});
  }
  return dumped(event_of("timing", job, {{"stages", stages}}));
}

std::string event(JobId job, const Stacks& stacks) { return dumped(event_of("stacks", job, groups_of(stacks))); }

std::string event(const JobUsage& usage) {
  const auto seconds = [](std::uint64_t microseconds) { return seconds_in(Duration(microseconds)); };
  return dumped(event_of("usage", usage.job,
                         {{"size", usage.ranks},
                          {"cpu_seconds", spread_of(usage.cpu_microseconds, seconds)},
                          {"peak_bytes", spread_of(usage.peak_bytes, std::identity())}}));
}

std::string event(JobId job, const Finished& finished) {
  return dumped(event_of("finished", job, outcome_of(finished.failure, finished.evidence)));
}

// Joined from pieces of text, a rank to a line: a tree of a million objects would take several times the memory.
std::string listing(const Plan& plan) {
  struct HostText {
    std::string name;
    std::size_t group = 0;
    std::size_t next_local_rank = 0;
  };
  std::vector<HostText> hosts(plan.map.host_count());
  std::vector<std::vector<std::string>> members;
  for (const LikeHosts& group : like_hosts_in(plan)) {
    for (const auto host : group.hosts) hosts[host] = {json_text(plan.hosts[host]), members.size()};
    members.push_back(hardware_members(group));
  }
  std::string text = "{\"ranks\": [";
  for (Rank rank = 0; rank < plan.map.size(); ++rank) {
    HostText& host = hosts[plan.map.host_of(rank)];
    text += concat(rank == 0 ? "\n" : ",\n", "  {\"rank\": ", rank, ", \"host\": ", host.name, ", ",
                   members[host.group][host.next_local_rank++], '}');
  }
  text += concat("],\n \"launch_message_bytes\": ", plan.launch_message_bytes, "}\n");
  return text;
}

std::string listing(const JobTable& table) {
  Json jobs = Json::array();
  Json batches = Json::array();
  for (const JobRow& job : table.jobs) {
    Json row{{"job", job.job},
             {"state", name_of(job.state)},
             {"command", job.command},
             {"seconds", seconds_in(job.elapsed)},
             {"status", job.status ? Json(*job.status) : Json()}};
    if (const auto& progress = job.progress) {
      row.update({{"total", progress->total},
                  {"succeeded", progress->succeeded},
                  {"failed", progress->failed},
                  {"skipped", progress->skipped}});
    } else {
      row.update({{"waits_for", text_or_null(job.obstacle)},
                  {"restart_count", job.restart_count},
                  {"batch", number_or_null(job.batch)},
                  {"ranks", Json::array()}});
      for (const RankRow& rank : job.ranks) row["ranks"].push_back(row_of(rank));
    }
    (job.progress ? batches : jobs).push_back(std::move(row));
  }
  return dumped({{"jobs", jobs}, {"batches", batches}}, 2);
}

std::string listing(const Stacks& stacks) { return dumped(groups_of(stacks), 2); }

std::string listing(const HostTable& table) {
  Json hosts = Json::array();
  for (const HostRow& host : table.hosts) {
    hosts.push_back({{"host", host.name},
                     {"state", name_of(host.state)},
                     {"slots", host.slots},
                     {"busy_slots", host.busy_slots},
                     {"cores", number_or_null(host.cores)},
                     {"pid", number_or_null(host.pid)},
                     {"reason", text_or_null(host.note)},
                     {"gpus", host.gpus},
                     {"busy_gpus", host.busy_gpus}});
  }
  return dumped({{"hosts", hosts}}, 2);
}

std::string listing(const CheckReport& report) {
  Json results = Json::array();
  for (const CheckRow& row : report.rows) {
    results.push_back({{"hosts", names_in(row.hosts)},
                       {"failed_step", text_or_null(row.failed_step)},
                       {"detail", text_or_null(row.detail)},
                       {"remedy", text_or_null(row.remedy)}});
  }
  return dumped({{"results", results}, {"warnings", report.warnings}}, 2);
}

std::string log_record(const Attempt& attempt) {
  Json record{{"version", log_version},
              {"line", attempt.line},
              {"command", attempt.command},
              {"attempt", attempt.number},
              {"status", attempt.failure ? attempt.failure->status() : 0},
              {"time", timestamp()},
              {"seconds", seconds_in(attempt.time)},
              {"error", error_or_null(attempt.failure)},
              {"job", number_or_null(attempt.job)},
              {"hosts", names_in(attempt.hosts)},
              {"cpu_seconds", attempt.usage ? Json(seconds_in(attempt.usage->cpu_time)) : Json()},
              {"peak_bytes", attempt.usage ? Json(attempt.usage->peak_bytes) : Json()},
              {"output", text_or_null(attempt.output)}};
  if (!dumped_exactly(record["command"])) record["base64"] = base64_of(attempt.command);
  return dumped(record);
}

bool is_whole(std::string_view document) { return Json::accept(document); }

Attempt read_log_record(std::string_view text) {
  try {
    const Json record = Json::parse(text);
    if (record.at("version") != log_version) {
      throw usage_error(concat("the log has version ", record["version"].dump(), ", not ", log_version),
                        "resume it with the Muster that wrote it");
    }
    return {
        .line = record.at("line"),
        .command = record.contains("base64") ? from_base64(record["base64"]) : record.at("command").get<std::string>(),
        .failure = record.at("status").get<int>() != 0 ? std::optional(Error()) : std::nullopt,
        .output = record.value("output", Json()).is_string() ? record["output"].get<std::string>() : ""};
  } catch (const Json::exception&) {
    throw no_log_record();
  }
}

}  // namespace muster::cli::json
