// What a daemon and the server process of a job say to each other.
//
// A frame holds one message and then its payload, as raw bytes. Either side calls the other under a tag of its own
// choice, and gets an Answer with that tag.
#pragma once

#include <muster/codec.hpp>
#include <muster/pmi.hpp>

namespace muster::pmix {

/// The server's descriptors: one for these messages, and one over which it is handed its clients' sockets.
inline constexpr int message_descriptor = 3;
inline constexpr int client_descriptor = 4;

/// The server's own name, as its clients know it.
inline constexpr const char* server_namespace = "muster-server";

struct Proc {
  std::string job;
  std::uint32_t rank = 0;
};

struct JobLayout {
  struct Host {
    std::string name;
    IdSet ranks;
  };
  std::string name;
  std::uint32_t size = 0;
  std::uint32_t universe_size = 0;
  std::optional<Proc> parent;
  std::vector<IdSet> programs;
  std::vector<Host> hosts;
};

struct Answer {
  Result<> outcome;
};

namespace to_server {

/// Always the first.
struct Serve {
  JobLayout job;
  std::uint32_t local_host = 0;
  /// For each local rank; empty where it is not bound.
  std::vector<IdSet> cpus;
  bool oversubscribed = false;
  std::string directory;
};

/// Another job, whose data a rank is about to ask for.
struct Introduce {
  JobLayout job;
};

/// Answered with what the local rank has committed.
struct Provide {
  Rank rank = 0;
};

/// Ranks that are gone while the job goes on, for the clients that have asked for such events.
struct Lost {
  IdSet ranks;
};

/// Answered once the library's own thread has had a turn.
struct Ping {};

using Message = std::variant<Answer, Serve, Introduce, Provide, Lost, Ping>;

}  // namespace to_server

namespace to_daemon {

/// The payload is this host's data. Answered with that of all hosts.
struct Fence {
  std::vector<Proc> who;
};

/// The library has stored that answer, and is ready for another fence of the same ranks. Not answered.
struct FenceOver {
  std::vector<Proc> who;
};

/// Answered with the rank's data.
struct Fetch {
  Proc rank;
};

struct Abort {
  Rank rank = 0;
  int code = 0;
  std::string message;
};

struct Print {
  Rank rank = 0;
  bool is_error = false;
  Bytes text;
};

struct Publish {
  NamedValue entry;
  bool read_once = false;
};

struct Unpublish {
  std::string name;
};

/// Answered with the value.
struct Lookup {
  std::string name;
  Duration patience{};
};

/// Answered with the new job's name.
struct Spawn {
  Rank parent = 0;
  std::vector<SpawnProgram> programs;
};

/// Answered with their names, separated by commas.
struct ListJobs {};

/// Answered with an encoded vector of PmiServices::RankStatus.
struct ListRanks {
  std::string job;
  bool only_local = false;
};

using Message =
    std::variant<Answer, Fence, FenceOver, Fetch, Abort, Print, Publish, Unpublish, Lookup, Spawn, ListJobs, ListRanks>;

}  // namespace to_daemon

}  // namespace muster::pmix
