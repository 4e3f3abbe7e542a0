// Finds where a job's ranks can meet: ports on the host of rank 0, and an address of that host that all others reach.
#pragma once

#include "runtime/head/dvm.hpp"
#include "runtime/job/job_view.hpp"

namespace muster::head {

class CoordinatorSearch {
 public:
  struct Handlers {
    /// Called from the loop. The coordinator has no ports if the host of rank 0 has failed.
    std::function<void(protocol::Coordinator)> on_found;
    std::function<void(const std::string&)> on_warning;
  };

  CoordinatorSearch(Dvm& dvm, const JobView& job, Handlers handlers);

 private:
  void try_addresses();
  void choose();

  Dvm& dvm_;
  const JobView& job_;
  Handlers handlers_;
  protocol::CoordinatorOffer offer_;
  /// For each of the offer's addresses, the hosts that have reached it.
  std::vector<IdSet> reached_from_;
  std::unique_ptr<Inquiry> inquiry_;
};

}  // namespace muster::head
