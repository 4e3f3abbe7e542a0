// The base that all grpcomm components share: it chooses one per operation, keys every message by group, sequence
// number and step, and parks those that come early.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <muster/bytes.hpp>
#include <muster/error.hpp>
#include <string>

#include "framework/collective/membership.hpp"
#include "framework/mca/registry.hpp"

namespace muster::collective {

/// Handlers are called once, never from inside the call that started the operation, and never after destruction.
/// They may start further operations.
class Collectives {
 public:
  using Done = collective::Done;

  /// `ask` refuses the components that some member lacks; it must answer alike on all members.
  explicit Collectives(mca::Registry& registry, std::function<Refusal(const std::string& component)> ask = {});
  ~Collectives();

  /// Gives every member's contribution, in member order. If all of them are empty, so is the list.
  void allgather(Membership membership, Buffer contribution, Done done);
  /// Gives nothing.
  void barrier(Membership membership, Done done);
  /// Gives the root's data alone.
  void broadcast(Membership membership, std::uint32_t root, Buffer data, Done done);

  /// A malformed or impossible message is dropped with an error in the log.
  void receive(BytesView header, Buffer payload);
  /// Fails the group's open operations, and all later ones.
  void fail(std::uint64_t group, const Error& why);
  /// Nothing more will come from that member. Fails the first operation that waits for it, and all later ones.
  void lose(std::uint64_t group, std::uint32_t member, const Error& why);

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace muster::collective
