// Feeds one member messages, between the operations that it starts. Nothing may crash, and each operation must end
// once.
#include <fuzzer/FuzzedDataProvider.h>

#include <array>
#include <cstdlib>

#include "framework/collective/message.hpp"
#include "test/sim/members.hpp"

namespace {

using namespace muster;
using namespace muster::collective;

constexpr std::array algorithms{"direct", "rcd", "ring", "bruck"};

mca::Catalog& built_in() {
  static mca::Catalog catalog = (mca::preload_components(), mca::Catalog({}, {}, {}));
  return catalog;
}

/// Random bytes seldom get past the decoder, so most headers are made of fields that are nearly right.
Bytes plausible_header(FuzzedDataProvider& input, const Choice& choice) {
  const auto small = [&] { return input.ConsumeIntegralInRange<std::uint32_t>(0, choice.size + 1); };
  Header header{input.ConsumeIntegralInRange<std::uint64_t>(0, 1), small(), small(), choice};
  const auto kind = input.ConsumeIntegralInRange(0, 15);
  if (kind == 0) header.body = Waiting{};
  if (kind == 1) header.body = Failed{Error("it failed")};
  if (kind == 2) header.choice.size = input.ConsumeIntegral<std::uint32_t>();
  if (auto* step = std::get_if<Step>(&header.body)) {
    step->number = small();
    step->members.insert(IdSet::Range{small(), small()});
    if (input.ConsumeBool()) step->sole = small();
  }
  return encode_header(header);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  Choice choice{.size = input.ConsumeIntegralInRange<std::uint32_t>(1, 9),
                .component = input.PickValueInArray(algorithms)};
  choice.variant = choice.component == "direct" ? 64 : 0;
  const Membership own{0, choice.size, input.ConsumeIntegralInRange<std::uint32_t>(0, choice.size - 1),
                       [&](Member to, const Bytes& /*header*/, const Buffer& /*payload*/) {
                         if (to >= choice.size) std::abort();
                       }};
  sim::Members members(built_in(), {{"grpcomm", choice.component}, {"grpcomm_base_parked_limit", "8KiB"}}, 1, 1);

  int open = 0;
  while (input.remaining_bytes() > 0) {
    const auto action = input.ConsumeIntegralInRange(0, 7);
    if (action == 0) {
      ++open;
      members.at(0).allgather(own, Buffer(input.ConsumeRandomLengthString(8)), [&](const Outcome&) { --open; });
    } else if (action == 1) {
      members.network.timeline().run();
    } else {
      const Bytes header = action == 2 ? input.ConsumeRandomLengthString(64) : plausible_header(input, choice);
      members.at(0).receive(header, Buffer(input.ConsumeRandomLengthString(16)));
    }
  }
  members.at(0).fail(0, Error("the end"));
  members.network.timeline().run();
  if (open != 0) std::abort();
  return 0;
}
