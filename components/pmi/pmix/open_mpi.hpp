// The variables that Open MPI reads beside what PMIx tells it.
#pragma once

#include "messages.hpp"

namespace muster::pmix {

class OpenMpiVariables {
 public:
  OpenMpiVariables(const Job& job, const ExtendedPmiServices& services);

  void add_to(Environment& environment, Rank rank);

 private:
  Environment facts_of(std::uint32_t program) const;

  const Job& job_;
  const ExtendedPmiServices& services_;
  /// The user's own values win over these.
  Environment defaults_;
  std::string shared_memory_;
  /// The program of the rank that was prepared last, and that program's variables.
  std::optional<std::uint32_t> program_;
  Environment facts_;
};

}  // namespace muster::pmix
