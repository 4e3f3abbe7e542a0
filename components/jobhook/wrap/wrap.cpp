// Starts chosen ranks under another command, such as valgrind, numactl or a container runner.
#include <array>
#include <limits>
#include <muster/id_set.hpp>
#include <muster/jobhook.hpp>
#include <muster/shell.hpp>

#include "framework/toolbox/numbers.hpp"

namespace muster::jobhook_wrap {
namespace {

constexpr auto parameters = std::to_array<muster_parameter>(
    {{"command", MUSTER_STRING, "", "Start the ranks under this command, whose words are quoted as for a shell",
      "--wrap"},
     {"ranks", MUSTER_STRING, "all", "The ranks that --wrap applies to: all, or a list such as 0,4-5", "--wrap-ranks"},
     {}});

constexpr std::uint32_t beyond_all = std::numeric_limits<std::uint32_t>::max();

/// "4" or "4-7".
IdSet::Range range_in(std::string_view item) {
  const auto range = whole_range<std::uint32_t>(item);
  if (range && range->second < beyond_all) return {range->first, range->second + 1};
  throw usage_error(concat("--wrap-ranks: '", item, "' is neither a rank nor a range"), "give a list such as 0,4-5");
}

/// Nothing for all.
std::optional<IdSet> chosen_ranks(hook::Job job) {
  std::string list = job.parameter("ranks");
  if (list == "all") return std::nullopt;
  std::ranges::replace(list, ',', ' ');
  IdSet ranks;
  for (const std::string& item : split_words(list)) ranks.insert(range_in(item));
  if (ranks.empty()) throw usage_error("--wrap-ranks names no rank", "give a list such as 0,4-5");
  return ranks;
}

std::vector<std::string> wrapper_of(hook::Job job) {
  try {
    return split_words(job.parameter("command"));
  } catch (const Error& error) {
    throw error.at("--wrap");
  }
}

struct Wrap {
  static bool wants(hook::Job job) {
    const bool chooses_ranks = chosen_ranks(job).has_value();
    if (!wrapper_of(job).empty()) return true;
    constexpr const char* remedy = "name the command, as in --wrap 'valgrind -q'";
    if (!job.parameter("command").empty()) throw usage_error("--wrap has no word", remedy);
    if (chooses_ranks) throw usage_error("--wrap-ranks needs --wrap", remedy);
    return false;
  }

  static void rank_starting(hook::Job job, hook::Rank rank) {
    const auto chosen = chosen_ranks(job);
    if (!chosen || chosen->contains(rank->rank)) rank.command().insert(0, wrapper_of(job));
    const IdSet absent = chosen.value_or(IdSet()) & IdSet::between(job->size, beyond_all);
    if (rank->rank == 0 && job->parent == 0 && !absent.empty())
      job.log(verbosity::warning, "--wrap-ranks names ", absent.to_string(), ", but the last rank is ", job->size - 1);
  }
};

}  // namespace

MUSTER_JOBHOOK_CLASS(wrap, Wrap, .priority = 30, .summary = "starts chosen ranks under another command",
                     .parameters = parameters.data());

}  // namespace muster::jobhook_wrap
