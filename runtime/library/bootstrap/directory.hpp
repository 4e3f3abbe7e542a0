// Who the ranks of a job are, and how to reach them.
#pragma once

#include <muster/interface.hpp>

#include "runtime/library/muster/world.hpp"
#include "runtime/link/contact.hpp"

namespace muster::library {

/// What a rank publishes about itself in the modex, PMIx's exchange of data at the start of a job.
struct ModexEntry {
  std::string host;
  link::Contact contact;
};

class Directory : public Interface {
 public:
  virtual Rank rank() const = 0;
  virtual std::uint32_t size() const = 0;
  /// The reference stays valid. Throws if the entry cannot be had.
  virtual const ModexEntry& modex_of(Rank rank) = 0;

  /// This reads every rank's modex entry, so it is worked out only when it is first wanted.
  const std::vector<World::Host>& hosts();
  /// Throws a usage error if there is no such rank.
  void check_rank(Rank rank) const;
  /// "rank 3 on n2".
  std::string describe(Rank rank) { return concat("rank ", rank, " on ", modex_of(rank).host); }

 private:
  std::vector<World::Host> hosts_;
};

}  // namespace muster::library
