// Between PMIx's names for jobs and ranks, and Muster's. `any` is the name of any job of the DVM.
#pragma once

#include <pmix_common.h>

#include <map>
#include <muster/pmi.hpp>

#include "framework/toolbox/numbers.hpp"

namespace muster::pmix {

struct Proc {
  std::string job;
  std::uint32_t rank = 0;

  auto operator<=>(const Proc&) const = default;
};

inline std::string job_name(const std::string& any, JobId job) {
  return concat(any.substr(0, any.rfind('@') + 1), job);
}

inline std::optional<JobId> job_named(const std::string& any, const std::string& name) {
  const auto job = whole_number<JobId>(std::string_view(name).substr(name.rfind('@') + 1));
  return job && name == job_name(any, *job) ? job : std::nullopt;
}

/// In the same order however `procs` lists them. Nothing if one of `procs` is no rank or job of this DVM.
inline std::optional<std::vector<Participants>> participants(const std::string& any, const std::vector<Proc>& procs) {
  std::map<std::string_view, IdSet> named;
  for (const Proc& proc : procs) {
    if (proc.rank > PMIX_RANK_VALID && proc.rank != PMIX_RANK_WILDCARD) return std::nullopt;
    named[proc.job].insert(proc.rank);
  }
  std::vector<Participants> who;
  for (auto& [name, ranks] : named) {
    const auto job = job_named(any, std::string(name));
    if (!job) return std::nullopt;
    who.push_back({*job, ranks.contains(PMIX_RANK_WILDCARD) ? IdSet() : std::move(ranks)});
  }
  std::ranges::sort(who, {}, &Participants::job);
  return who.empty() ? std::nullopt : std::optional(std::move(who));
}

/// What tells a fence from others, on all hosts. Fences and connects have no series, and the operations that construct
/// or destruct a group have series_of_group().
struct FenceSignature {
  std::vector<Participants> who;
  std::string series;
};

inline std::string series_of_group(const std::string& name) { return "group " + name; }

}  // namespace muster::pmix
