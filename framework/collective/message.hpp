// What members say to one another.
#pragma once

#include <cstdint>
#include <muster/grpcomm.hpp>
#include <optional>
#include <string>
#include <variant>

namespace muster::collective {

/// What all members of an operation must agree on. Every message repeats it.
struct Choice {
  Collective kind = Collective::allgather;
  std::uint32_t size = 0;
  Member root = 0;
  std::string component;
  std::uint32_t variant = 0;

  bool operator==(const Choice&) const = default;
  /// "a barrier among 4".
  std::string purpose() const;
  std::string to_string() const { return concat(purpose(), " by ", component); }
  bool has_step(std::uint32_t step) const { return step / 2 < size; }
};

/// One step's PackedBlocks, whose payload travels beside the header.
struct Step {
  std::uint32_t number = 0;
  IdSet members;
  std::optional<Member> sole;
};

/// The sender has waited long for the receiver. This uncovers members that have chosen different algorithms and so both
/// wait. It also makes the receiver tell the sender of a failure.
struct Waiting {};

/// This operation has failed, and with it all later ones of the group.
struct Failed {
  Error why;
};

struct Header {
  std::uint64_t group = 0;
  std::uint64_t sequence = 0;
  Member sender = 0;
  Choice choice;
  std::variant<Step, Waiting, Failed> body;
};

struct Message {
  Header header;
  Buffer payload;

  /// Throws if the message is malformed, or impossible in a group of the size that it states.
  static Message parse(BytesView header, Buffer payload);
  /// Roughly the memory that the message takes, in bytes.
  std::size_t footprint() const;
};

Bytes encode_header(const Header& header);

}  // namespace muster::collective
