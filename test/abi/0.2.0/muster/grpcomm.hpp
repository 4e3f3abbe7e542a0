// The grpcomm framework: allgather, barrier and broadcast over a group. Chosen per operation.
//
// Each member starts with one block, its own contribution, and that block is known by the member's number. A component
// only says which blocks go to whom and when. Muster keeps the bytes, holds back messages that come early, and deals
// with failures.
//
// The contract suite enforces the rules below. It simulates groups of 1 to 65 members.
// - Each operation that it takes ends on every member with the right blocks, however late members and messages are.
// - It takes barriers of at least one size above 1.
// - A barrier that it takes lets nobody out before the last member is in, and then lets all out.
// - When a member is lost, each operation ends on every survivor, with the right blocks or with that loss.
#pragma once

#include <cstdint>
#include <muster/component.hpp>
#include <muster/id_set.hpp>

namespace muster {

/// Members are numbered from 0.
using Member = std::uint32_t;

/// One operation on one member. Use it only inside the Grpcomm call that is given it, and inside the callbacks of
/// receive(). The operation is over when no receive is open any more. By then the member must hold all blocks, or in a
/// broadcast the root's.
class Group : public Interface {
 public:
  virtual std::uint32_t size() const = 0;
  /// This member's number.
  virtual Member index() const = 0;
  /// The blocks that this member has: its own, and those of every receive that has called back.
  virtual const IdSet& held() const = 0;
  /// Sends held blocks to another member. The step, below 2 * size(), tells apart the messages between two members.
  virtual void send(Member to, std::uint32_t step, const IdSet& blocks) = 0;
  /// Calls back once the blocks of that message are held, and never from inside this call. Several receives may be open
  /// at once.
  virtual void receive(Member from, std::uint32_t step, Callback then) = 0;
};

enum class Collective : std::uint8_t { allgather, barrier, broadcast };

/// One object serves many operations at once, so keep an operation's state in its callbacks. An exception fails the
/// operation on all members.
class Grpcomm : public Component {
 public:
  static constexpr const char* framework = "grpcomm";
  static constexpr std::uint32_t framework_version = 1;

  /// The reason for leaving this operation to the next component, or nothing to take it. All members must answer alike.
  virtual Refusal declines(Collective /*kind*/, std::uint32_t /*size*/) { return std::nullopt; }
  /// A number for any other setting that the members must agree on, such as a fan-out. If it differs between members,
  /// operations fail instead of hanging.
  virtual std::uint32_t variant() const { return 0; }
  /// Brings every block to every member. A group may have just one member.
  virtual void allgather(Group& group) = 0;
  /// An allgather in which all blocks are empty.
  virtual void barrier(Group& group) { allgather(group); }
  /// Brings the root's block to every member. The other blocks are empty.
  virtual void broadcast(Group& group, Member /*root*/) { allgather(group); }
};

}  // namespace muster
