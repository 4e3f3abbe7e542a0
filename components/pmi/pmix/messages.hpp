// What a daemon and the server process of a job say to each other.
//
// A frame holds one message and then its payload, as raw bytes. Either side calls the other under a tag of its own
// choice, and gets an Answer with that tag. A message with the tag 0 is not answered.
#pragma once

#include <muster/pmi_extensions.hpp>

#include "libpmix_release.hpp"
#include "names.hpp"

namespace muster::pmix {

/// The server's descriptors: one for these messages, and one over which the daemon hands over its clients' sockets.
inline constexpr int message_descriptor = 3;
inline constexpr int client_descriptor = 4;

/// The server's own name, as its clients know it.
inline constexpr const char* server_namespace = "muster-server";

/// How long libpmix may take to notice that a connection has closed.
inline constexpr std::chrono::seconds time_to_notice{2};

/// What libpmix is told of other hosts' ranks. It needs 2 kB for each rank that it knows anything of.
enum class Tables : std::uint8_t {
  full,
  /// Only which host each is on, in a store that the host's ranks share.
  shared,
  none,
};

struct NamespaceLayout {
  struct Host {
    std::string name;
    IdSet ranks;
    std::uint32_t node_id = 0;
    std::uint32_t first_node_rank = 0;
    bool is_local = false;
  };
  std::string name;
  std::uint32_t size = 0;
  std::uint32_t universe_size = 0;
  std::uint32_t host_count = 0;
  std::optional<Proc> parent;
  JobId first_job = 0;
  std::uint32_t rank_offset = 0;
  std::vector<IdSet> programs;
  Tables tables = Tables::full;
  /// All of the job's hosts; but only the local one for a job without tables that has many hosts or ranks.
  std::vector<Host> hosts;
};

struct Answer {
  Result<> outcome;
};

namespace to_server {

/// How clients reach libpmix.
enum class Access : std::uint8_t {
  own_port,
  /// As `handover` if libpmix's release suits the relay. Otherwise the server takes the sockets that the daemon hands
  /// over, and copies their bytes to and from libpmix's port.
  by_release,
  /// libpmix has no port, and accepts the sockets that the daemon hands over.
  handover,
};

/// All that the start of libpmix depends on.
struct LibraryOptions {
  std::string host_name;
  std::uint32_t node_id = 0;
  Access access = Access::own_port;
  /// For libpmix's own files.
  std::string directory;
  bool has_bound_ranks = false;
  bool offers_shared_store = false;

  bool operator==(const LibraryOptions&) const = default;
};

/// The only message to a spare server: starts libpmix before there is a job. It is not answered, and the server exits
/// if it fails.
struct Preload {
  LibraryOptions library;
};

/// The first message about the job. Starts libpmix, unless it is preloaded. Answered with a LibpmixRelease.
struct Start {
  std::string job;
  NamespaceLayout::Host host;
  std::string directory;
  LibraryOptions library;
};

/// Comes before any client, and may come again until then. Answered with a vector of Environment: what libpmix wants
/// each local rank to have if it has its own port, and otherwise what it wants the first to have.
struct Register {
  NamespaceLayout job;
  std::vector<ExtendedPmiServices::Program> programs;
  /// For each local rank; empty where it is not bound.
  std::vector<IdSet> cpus;
  bool oversubscribed = false;
  /// Empty unless the ranks are to be given the topology.
  std::string topology_file;
};

/// Has libpmix told of another job, whose data a rank is about to ask for.
struct Introduce {
  JobId job = 0;
};

/// For another host's direct modex: what a local rank has committed so far. Answered at once, with a Modex.
struct GetModex {
  Rank rank = 0;
  std::string key;
};
struct Modex {
  /// Nothing before the local rank's first commit.
  std::optional<Bytes> data;
  bool has_key = false;
};

/// Ranks that are gone while the job goes on, for the clients that have asked for such events.
struct Lost {
  JobId job = 0;
  IdSet ranks;
  /// The survivors are to recover from it.
  bool is_tolerated = false;
};

/// What another server has sent as a pmi_call::Notify.
struct Event {
  Bytes packed;
};

/// A local rank has exited, and libpmix is to stop waiting for it. Answered with false if the message must be repeated.
struct Depart {
  Rank rank = 0;
  /// Where clients connect, unless that is to libpmix's own port.
  Environment address;
};

/// All local ranks are gone: libpmix is to remove the files that they have registered. Always the last message.
/// Answered with a FinalModex, which has what each rank has committed.
struct Finalize {};
using FinalModex = std::map<Rank, Bytes>;

/// Answered once the library's own thread has had a turn.
struct Ping {};

using Message =
    std::variant<Answer, Start, Register, Introduce, GetModex, Lost, Event, Depart, Finalize, Ping, Preload>;

}  // namespace to_server

namespace to_daemon {

/// The payload is an encoded pmi_call::Any, and the answer's payload is that call's encoded Answer.
struct Call {};

/// All local ranks that libpmix expects in the fence have entered. The payload is this host's part of the modex.
/// Answered with the parts of all hosts.
struct EnterFence {
  FenceSignature signature;
  /// Whether the fence collects data. An empty payload alone does not tell.
  bool has_data = false;
  /// 0 for none.
  Duration limit{};
  /// Not a connect, a disconnect or a group's.
  bool is_fence = false;
};

/// Asks for the data of a rank that another server has. Answered with that data, once the key is in it.
struct DirectModex {
  struct Query {
    std::string key;
    Duration limit{};
  };
  RankName rank;
  Query query;
};

/// Answered with a NamespaceLayout.
struct Describe {
  JobId job = 0;
};

/// Not answered.
struct ClientNews {
  enum class Kind : std::uint8_t { connected, committed, finalized, dropped };
  Rank rank = 0;
  Kind kind{};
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

using Message = std::variant<Answer, Call, EnterFence, DirectModex, Describe, ClientNews, Abort, Print>;

}  // namespace to_daemon

inline void warn(ExtendedPmiServices& services, std::string words) {
  services.ask(pmi_call::Warn{std::move(words)}, [](const Result<>& /*shown*/) {});
}

/// An Error whose status is one of PMIx's, which are negative.
inline Error pmix_error(pmix_status_t status, std::string cause = {}) { return Error(std::move(cause), {}, status); }

template <class Value>
pmix_status_t status_of(const Result<Value>& result, pmix_status_t other_failure = PMIX_ERROR) {
  if (result.ok()) return PMIX_SUCCESS;
  return result.error().status() < 0 ? result.error().status() : other_failure;
}

}  // namespace muster::pmix
