#include "runtime/cli/output/stack_report.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "framework/toolbox/words.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

namespace {

using stacks::Activity;
using stacks::Frame;

/// These two limit a report without --full, which is to fit a screen.
constexpr std::size_t most_frames_shown = 10;
constexpr std::size_t most_groups_shown = 40;

HostList hosts_among(const protocol::JobStacks& job, const IdSet& daemons) {
  HostList hosts;
  for (const protocol::DaemonId daemon : daemons& job.daemons)
    hosts.push_back(job.hosts[job.daemons.count_below(daemon)]);
  return hosts;
}

std::vector<ShownGroup> groups_of(const protocol::JobStacks& job) {
  std::vector<ShownGroup> groups;
  IdSet silent_ranks = IdSet::between(0, job.size);
  IdSet silent_daemons = job.daemons;
  for (const auto& [ranks, daemons, pid, stack] : job.groups) {
    groups.push_back({job.job, ranks, hosts_among(job, daemons), pid, stack ? &*stack : nullptr});
    silent_ranks.erase(ranks);
    silent_daemons.erase(daemons);
  }
  // The likely cause goes last. Among groups of one size, a waiting group is less likely the cause than a stopped one.
  std::ranges::sort(groups, {}, [](const ShownGroup& one) {
    return std::tuple(~one.ranks.size(), one.stack != nullptr ? one.stack->activity : Activity(), one.ranks[0]);
  });
  for (ShownGroup& group : groups) group.is_odd = 2 * group.ranks.size() <= groups.front().ranks.size();
  if (!silent_ranks.empty())
    groups.push_back(
        {.job = job.job, .ranks = silent_ranks, .hosts = hosts_among(job, silent_daemons), .is_silent = true});
  return groups;
}

std::string brief_frame(const Frame& frame) {
  if (frame.file.empty()) return frame.function;
  return concat(frame.function, " (", frame.file.substr(frame.file.rfind('/') + 1), ':', frame.line, ')');
}

std::string chain_of(std::span<const Frame> frames) {
  std::vector<std::string> names;
  for (const Frame& frame : frames) names.push_back(brief_frame(frame));
  // The outermost frames are the ones that surely are the program's own.
  if (names.size() > most_frames_shown) {
    const auto rest = names.erase(names.begin() + most_frames_shown / 2, names.end() - most_frames_shown / 2);
    names.insert(rest, "...");
  }
  return join(names, " < ");
}

/// " in MPI_Recv, from main (a.c:7)".
std::string whereabouts(std::span<const Frame> frames) {
  if (frames.empty()) return {};
  return concat(" in ", brief_frame(frames.front()), frames.size() > 1 ? ", from " + chain_of(frames.subspan(1)) : "");
}

std::string predicate_of(const ShownGroup& group) {
  const auto verb = [is_one = group.ranks.size() == 1](const char* one, const char* many) {
    return is_one ? one : many;
  };
  if (group.is_silent) return concat(verb("is", "are"), " unknown: no answer from there");
  if (group.stack == nullptr) return concat(verb("is", "are"), " elsewhere: the stacks are too many to keep");
  const stacks::Stack& stack = *group.stack;
  if (group.is_odd && stack.activity <= Activity::running && !stack.frames.empty())
    return concat(verb("differs", "differ"), ": ", chain_of(stack.frames));
  switch (stack.activity) {
    case Activity::communicating:
      return verb("waits", "wait") + whereabouts(stack.frames);
    case Activity::asleep:
      return verb("sleeps", "sleep") + whereabouts(stack.frames);
    case Activity::running:
      return verb("runs", "run") + whereabouts(stack.frames);
    case Activity::stopped:
      return concat(verb("is", "are"), " stopped", whereabouts(stack.frames));
    case Activity::stuck:
      return concat(verb("is", "are"), " stuck in the kernel (state D", stack.waits_for.empty() ? "" : ", in ",
                    stack.waits_for, ')');
    case Activity::starting:
      return concat(verb("has", "have"), " not started",
                    stack.waits_for.empty() ? "" : ", for want of " + in_quotes(stack.waits_for));
    case Activity::exited:
      break;
  }
  return concat(verb("has", "have"), " exited");
}

std::string headline_of(const ShownGroup& group, bool names_job) {
  const bool names_pid = group.ranks.size() == 1 && group.pid != 0;
  return concat(wording::ranks(group.ranks), names_job ? concat(" of job ", group.job) : "", " on ",
                group.hosts.to_string(), names_pid ? concat(", pid ", group.pid, ", ") : " ", predicate_of(group));
}

void add_threads(const stacks::Stack& stack, std::vector<std::string>& lines) {
  for (const stacks::Threads& threads : stack.threads) {
    lines.push_back(concat("  ", threads.count == 1 ? "thread " : concat(threads.count, " threads "), threads.name));
    for (const Frame& frame : threads.frames) {
      const bool names_module = !frame.module.empty() && !frame.function.starts_with(frame.module + '+');
      lines.push_back(concat("    ", frame.function,
                             frame.file.empty() ? "" : concat(" (", frame.file, ':', frame.line, ')'),
                             names_module ? " in " + frame.module : ""));
    }
  }
}

}  // namespace

const char* ShownGroup::state() const {
  constexpr std::array names{"waiting", "asleep", "running", "stopped", "stuck", "starting", "exited"};
  return stack != nullptr ? names.at(static_cast<std::size_t>(stack->activity)) : "unknown";
}

std::vector<ShownGroup> groups_in(const protocol::client::Stacks& report) {
  std::vector<ShownGroup> all;
  for (const protocol::JobStacks& job : report.jobs) std::ranges::move(groups_of(job), std::back_inserter(all));
  return all;
}

std::string stack_report(const protocol::client::Stacks& report, const std::string& prefix) {
  std::vector<std::string> lines;
  std::set<std::string> notes;
  bool is_full = false;
  for (const ShownGroup& group : groups_in(report)) {
    lines.push_back(headline_of(group, report.jobs.size() > 1));
    if (group.stack == nullptr) continue;
    add_threads(*group.stack, lines);
    is_full = is_full || !group.stack->threads.empty();
    if (!group.stack->note.empty()) notes.insert(group.stack->note);
  }
  if (const std::size_t count = lines.size(); !is_full && count > most_groups_shown) {
    const auto rest = lines.erase(lines.begin() + most_groups_shown / 2, lines.end() - most_groups_shown / 2);
    lines.insert(rest,
                 concat("... and ", wording::counted(count - most_groups_shown, "more group"), ", which JSON has"));
  }
  for (const std::string& note : notes) lines.push_back("note: " + note);
  std::string text;
  for (const std::string& line : lines) text += concat(prefix, printable(line), '\n');
  return text;
}

}  // namespace muster::cli
