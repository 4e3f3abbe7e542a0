// The base that all grpcomm components share: it chooses one per operation, keys every message by group, sequence
// number and step, and parks those that come early.
#pragma once

#include <cstdint>
#include <functional>
#include <muster/bytes.hpp>
#include <muster/error.hpp>
#include <string>
#include <vector>

#include "framework/mca/registry.hpp"

namespace muster::collective {

struct Membership {
  /// The same on all members. Operations on one group are matched in the order in which they are started.
  std::uint64_t group = 0;
  std::uint32_t size = 0;
  std::uint32_t index = 0;
  /// Must bring both parts to that member's Collectives::receive(), in any order and never from inside this call.
  std::function<void(std::uint32_t member, Bytes header, Buffer payload)> send;
};

/// Handlers are called once, never from inside the call that started the operation, and never after destruction.
/// They may start further operations.
class Collectives {
 public:
  using Done = std::function<void(Result<std::vector<Buffer>>)>;

  /// `ask` refuses the components that some member lacks; it must answer alike on all members.
  Collectives(mca::Registry& registry, std::function<Refusal(const std::string& component)> ask = {});
  ~Collectives();

  /// Gives every member's contribution, in member order.
  void allgather(Membership membership, Buffer contribution, Done done);
  /// Gives nothing.
  void barrier(Membership membership, Done done);
  /// Gives the root's data alone.
  void broadcast(Membership membership, std::uint32_t root, Buffer data, Done done);

  /// A malformed or impossible message is dropped with an error in the log.
  void receive(BytesView header, Buffer payload);
  /// Fails the group's open operations, and all later ones.
  void fail(std::uint64_t group, const Error& why);
};

}  // namespace muster::collective
