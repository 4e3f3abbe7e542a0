// Looks at the ranks of this host, all at once and beside the loop.
#pragma once

#include <muster/error.hpp>
#include <muster/loop.hpp>

#include "framework/stacks/progress.hpp"
#include "framework/stacks/stack.hpp"

namespace muster::mca {
class Registry;
}

namespace muster::stacks {

struct SampleOptions {
  /// Whether to give all frames of all threads too.
  bool full = false;
  /// Where py-spy is looked for, as a PATH.
  std::string search_path;
  /// After this time a rank is shown with its state alone.
  Duration patience{};
};

/// Both call back from the loop, unless their handle is dropped.
class Sampler : public Interface {
 public:
  /// A sample for each rank, in their order.
  [[nodiscard]] virtual Handle sample(const std::vector<pid_t>& ranks, const SampleOptions& options,
                                      std::function<void(std::vector<Sample>)> done) = 0;
  /// Whether any thread of the ranks or of their descendants is at work outside the communication libraries, or is
  /// held by a debugger. One that sleeps now counts if it has worked since `last`, which is brought up to date.
  [[nodiscard]] virtual Handle any_computes(const std::vector<pid_t>& ranks, Counters& last, Duration patience,
                                            std::function<void(Result<bool>)> done) = 0;
};

std::unique_ptr<Sampler> local_sampler(mca::Registry& registry);

}  // namespace muster::stacks
