// Gives each rank the next host of a list.
#include <muster/rmaps.hpp>

namespace {

using namespace muster;

class Seq final : public Rmaps {
 public:
  Refusal declines(const MapPolicy& policy) override { return policy.by == "seq" ? Refusal() : "it maps only by seq"; }

  Mapping map(const MapRequest& request) override {
    Mapping mapping;
    for (const MapLine& line : request.own_lines()) mapping.seats.push_back({line.host});
    return mapping;
  }
};

}  // namespace

MUSTER_COMPONENT(rmaps, seq, Seq, .priority = 20, .summary = "gives each rank the next host of a list");
