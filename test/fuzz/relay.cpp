// Any bytes as what a PMIx client sends the relay, and as libpmix's reply about a group. Nothing but an Error may come
// of them, and what the relay rewrites keeps its meaning.
#include <cstdlib>

#include "components/pmi/pmix/frame.hpp"
#include "components/pmi/pmix/group_wire.hpp"
#include "components/pmi/pmix/wire.hpp"

namespace {

using namespace muster;
using namespace pmix;

void expect(bool holds) {
  if (!holds) std::abort();
}

template <class Action>
auto unless_malformed(Action action) -> std::optional<decltype(action())> {
  try {
    return action();
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<PmixRequest> parsed(BytesView body, WireFormat format = WireFormat::varint) {
  return unless_malformed([&] { return PmixRequest::parse(body, format); });
}

void greet(BytesView bytes) {
  const auto greeting = unless_malformed([&] { return ClientGreeting::parse(bytes); }).value_or(std::nullopt);
  if (!greeting) return;
  const auto again = ClientGreeting::parse(greeting->for_server);
  expect(again && again->name == greeting->name && again->for_server == greeting->for_server);
}

void read_ahead(BytesView get, const Proc& owner) {
  const auto ahead = unless_malformed([&] { return ReadAhead(get, owner.rank + 1); });
  if (!ahead) return;
  const std::vector next{Proc{owner.job, owner.rank + 1}};
  for (const Bytes& turned : {ahead->get, ahead->immediate_get})
    expect(parsed(turned).value_or(PmixRequest()).procs == next);
}

void translate(const GroupWire& wire, BytesView bytes, const std::optional<PmixRequest>& request) {
  const std::vector<Proc> members{{"j@1", 0}, {"j@2", 300}};
  unless_malformed([&] { return wire.constructed(bytes, members); });
  if (!request || request->group.empty()) return;
  const auto changed = unless_malformed([&] {
    return request->kind == PmixRequest::Kind::construct_group ? wire.construct(bytes, members[0])
                                                               : wire.destruct(bytes, members);
  });
  if (const auto again = changed ? parsed(*changed) : std::nullopt) expect(again->kind == request->kind);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const BytesView bytes(reinterpret_cast<const char*>(data), size);
  greet(bytes);
  greet(FrameHeader{0, ntohl(static_cast<std::uint32_t>(size))}.to_bytes().append(bytes));

  parsed(bytes, WireFormat::fixed_width);
  const auto request = parsed(bytes);
  if (request && request->kind == PmixRequest::Kind::get) read_ahead(bytes, request->procs.at(0));
  expect(without_limit(bytes).size() == size);

  const std::array releases{LibpmixRelease{{4, 2, 2}}, LibpmixRelease{{5, 0, 8}}, LibpmixRelease{{6, 1, 0}}};
  for (const LibpmixRelease client : releases) {
    for (const LibpmixRelease server : releases) translate({client, server}, bytes, request);
  }
  return 0;
}
