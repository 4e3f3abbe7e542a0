// Between PMIx's names for jobs and ranks, and Muster's. `any` is any job of the DVM.
#pragma once

#include <pmix_common.h>

#include <charconv>
#include <map>

#include "messages.hpp"

namespace muster::pmix {

inline std::string job_name(const Job& any, JobId job) {
  const std::string example = any.name();
  return concat(example.substr(0, example.rfind('@') + 1), job);
}

inline std::optional<JobId> job_named(const Job& any, const std::string& name) {
  JobId job = 0;
  std::from_chars(name.data() + (name.rfind('@') + 1), name.data() + name.size(), job);
  return name == job_name(any, job) ? std::optional(job) : std::nullopt;
}

/// In one order, whichever way they were listed. Nothing if one of them is no rank or job of this DVM.
inline std::optional<std::vector<Participants>> participants(const Job& any, const std::vector<Proc>& procs) {
  std::map<std::string, IdSet> named;
  for (const Proc& proc : procs) {
    if (proc.rank > PMIX_RANK_VALID && proc.rank != PMIX_RANK_WILDCARD) return std::nullopt;
    named[proc.job].insert(proc.rank);
  }
  std::vector<Participants> who;
  for (auto& [name, ranks] : named) {
    const auto job = job_named(any, name);
    if (!job) return std::nullopt;
    who.push_back({*job, ranks.contains(PMIX_RANK_WILDCARD) ? IdSet() : std::move(ranks)});
  }
  std::ranges::sort(who, {}, &Participants::job);
  return who;
}

}  // namespace muster::pmix
