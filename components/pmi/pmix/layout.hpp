// How much of a job libpmix is told, so that a host's memory does not grow with the job.
#pragma once

#include "messages.hpp"

namespace muster::pmix {

class TableLimit {
 public:
  /// `ranks` is the size of the largest job that gets full tables.
  explicit TableLimit(std::uint64_t ranks) : ranks_(ranks) {}

  Tables tables_for(const Job& job, bool has_shared_store) const;
  NamespaceLayout layout_of(const Job& job, Tables tables) const;

 private:
  std::uint64_t ranks_;
};

NamespaceLayout::Host layout_of_host(const Job& job, std::uint32_t host);

inline const JobDetails& details_of(const Job& job) { return *job.extension<JobDetails>(); }

}  // namespace muster::pmix
