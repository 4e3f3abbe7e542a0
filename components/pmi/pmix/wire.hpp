// As much of the protocol between libpmix's clients and servers as the relay reads. libpmix keeps each named dialect
// fixed, so that clients and servers of different releases can talk. Malformed input throws Error.
#pragma once

#include <pmix_common.h>

#include "messages.hpp"

namespace muster::pmix {

/// How integers are packed: big-endian in "v21" and "v3", as varints in "v4" and "v41".
enum class Dialect : std::uint8_t { fixed_width, varint };

/// What a client sends first.
struct Greeting {
  Proc name;
  Dialect dialect = Dialect::varint;
  /// Of its libpmix, with the dialect's name. The server packs its replies to suit both.
  std::string release;
  /// The same greeting with this process's user and group, which are those that the server expects.
  Bytes for_server;

  /// Nothing if `bytes` is only the start of one.
  static std::optional<Greeting> parse(BytesView bytes);
  /// The server's reply: a status of success, and an index that nothing uses.
  static constexpr BytesView welcome{"\0\0\0\0\0\0\0\0", 8};
};

struct Request {
  /// Those that matter to the relay, by their numbers on the wire.
  enum class Kind : std::uint8_t { commit = 2, fence = 3, get = 4, finalize = 5, connect = 10, disconnect = 11 };

  Kind kind{};
  /// The participants of a fence, connect or disconnect; the owner of the data for a get.
  std::vector<Proc> procs;
  bool collects_data = false;
  /// A get that may want newer data than the library has.
  bool refreshes = false;

  static Request parse(BytesView body, Dialect dialect);
};

/// A get in the varint dialect, turned to another owner.
struct ReadAhead {
  ReadAhead(BytesView original, Rank owner);

  /// As the rank would send it.
  Bytes get;
  /// The same with PMIX_IMMEDIATE, so that libpmix neither fetches nor waits for what it lacks.
  Bytes immediate_get;
};

/// A reply that holds nothing but a status.
Bytes status_reply(pmix_status_t status, Dialect dialect);

}  // namespace muster::pmix
