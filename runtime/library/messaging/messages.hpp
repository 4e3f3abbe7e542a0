// What ranks say to one another. These messages travel sealed. A channel's message travels unsealed, with its tag as
// its header.
#pragma once

#include <muster/id_set.hpp>
#include <muster/loop.hpp>
#include <variant>

#include "runtime/library/muster/world.hpp"

namespace muster::library {

/// What a dialer says in the handshake.
struct Introduction {
  Rank rank = 0;
  /// The dialer has given up on all transports but the last.
  bool falls_back = false;
};

/// From the lower rank: this link, which the higher rank has dialed, is the one to use.
struct Welcome {};
/// This many of the stream's messages have been delivered. Welcome, Acknowledgement and Replay are not counted.
struct Acknowledgement {
  std::uint64_t count = 0;
};
/// The stream goes on from the message of this number.
struct Replay {
  std::uint64_t first = 0;
};

/// Its payload is a part of a buffer that the receiver has exposed.
struct Piece {
  std::uint64_t buffer = 0;
  std::uint64_t offset = 0;
};
/// The buffer is complete, so the writer need not keep the data for a second try.
struct Filled {
  std::uint64_t buffer = 0;
};

/// The sender takes no more part in channels and collectives. It still computes fragments.
struct Goodbye {};
/// The application has received this much of what the peer has sent.
struct Credit {
  std::uint64_t bytes = 0;
};
struct CollectiveStep {
  Bytes header;
};

/// The sender and all below it have called serve() this often.
struct Idle {
  std::uint64_t round = 0;
};
/// All ranks have called serve() this often.
struct RoundOver {
  std::uint64_t round = 0;
};

/// Unique among the executions of one client.
using ExecutionId = std::uint64_t;

/// From a client to a worker, before any fragment. Its payload is the job's data. Answered with Accepted.
struct OpenExecution {
  ExecutionId execution = 0;
  std::string job_class;
  std::uint32_t count = 0;
};
/// A fragment whose result has a buffer at the client.
struct ResultTarget {
  std::uint32_t index = 0;
  std::uint64_t size = 0;
  Bytes region;
};
struct AssignFragments {
  ExecutionId execution = 0;
  IdSet plain;
  std::vector<ResultTarget> buffered;
};
/// The client wants no more results.
struct CloseExecution {
  ExecutionId execution = 0;
};

struct Accepted {
  std::uint32_t threads = 0;
};
/// Its payload is the index and the encoded value of each fragment.
struct Results {
  std::chrono::nanoseconds busy{};
};
struct Fault {
  std::uint32_t index = 0;
  Error why;
};
struct LogLine {
  Severity severity = Severity::info;
  std::string text;
};
/// Answers CloseExecution: the worker writes to no buffer but those of the results that it has sent.
struct Stopped {};
/// From a worker to a client.
struct Report {
  ExecutionId execution = 0;
  std::variant<Accepted, Results, Fault, LogLine, Stopped> news;
};

using Message = std::variant<Welcome, Goodbye, Credit, CollectiveStep, Idle, RoundOver, OpenExecution, AssignFragments,
                             CloseExecution, Report, Acknowledgement, Replay, Piece, Filled>;

/// The most that the application may hand over as one message, job or result. A link's limit leaves room for headers.
inline constexpr std::size_t largest_data = 1000 << 20;

inline void check_size(std::size_t size, std::string_view what) {
  if (size > largest_data)
    throw usage_error(concat(what, " has ", size, " bytes, and the limit is 1000 MiB"), "split it up");
}

}  // namespace muster::library
