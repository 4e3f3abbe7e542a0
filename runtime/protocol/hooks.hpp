// What the head and the daemons say about a job's hooks. A job whose hooks only change commands needs none of the
// orders here.
#pragma once

#include <muster/pmi.hpp>
#include <string>
#include <vector>

namespace muster::protocol {

/// Part of the launch message.
struct HookPlan {
  /// The hooks that want the job on the head and have work on its hosts, each with its state.
  std::vector<NamedValue> states;
  std::vector<std::string> required;
  /// No rank starts before StartRanks.
  bool holds_ranks = false;
  /// The hooks that have asked for a coordinator. Each gets the port at its position here.
  std::vector<std::string> coordinated;
};

/// Answered when the hooks have prepared the host: with whether they have succeeded.
struct AwaitPrepared {
  JobId job = 0;
};

/// For the host of rank 0, once all are prepared. Answered with a CoordinatorOffer.
struct OfferCoordinator {
  JobId job = 0;
};
struct CoordinatorOffer {
  /// That host's names, and then its numeric addresses.
  std::vector<std::string> addresses;
  std::vector<std::uint16_t> ports;
};

/// Answered with an IdSet: the positions of the addresses that this host reaches.
struct TryCoordinator {
  CoordinatorOffer offer;
};

struct Coordinator {
  std::string address;
  std::vector<std::uint16_t> ports;
};

struct StartRanks {
  JobId job = 0;
  Coordinator coordinator;
};

/// For the hosts that have set RanksEnded::has_hooks_to_end, or have yet to answer the launch. Answered with a
/// HookResults.
struct EndHooks {
  JobId job = 0;
};
struct HookResults {
  std::vector<NamedValue> reports;
  std::vector<Error> failures;
};

/// The user will wait no longer: kill the callback that is under way, and call no further one.
struct AbandonHooks {
  JobId job = 0;
};

/// A note: the host runs the job without a hook of the plan.
struct HookLacking {
  JobId job = 0;
  std::string name;
};

}  // namespace muster::protocol
