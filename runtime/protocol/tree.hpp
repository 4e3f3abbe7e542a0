// What daemons say to build the tree, keep it, and carry messages along it.
#pragma once

#include <cstdint>
#include <muster/codec.hpp>
#include <muster/plm.hpp>
#include <string>
#include <variant>
#include <vector>

#include "framework/hosts/host_list.hpp"
#include "framework/mca/settings.hpp"
#include "runtime/link/contact.hpp"
#include "runtime/protocol/output.hpp"

namespace muster::protocol {

inline constexpr DaemonId head_id = 0;

/// Numbers a question of the head's. 0 stands for none.
using InquiryId = std::uint64_t;

/// All that a daemon needs to reach its parent. It is the same for all daemons of one launch.
struct Briefing {
  Bytes key;
  DaemonId parent = 0;
  link::Contact contact;
  std::uint32_t launch = 0;
  std::vector<mca::Setting> settings;
};

/// For a daemon's standard input: a line with the release and the length, which every release can read, then the
/// briefing.
Bytes frame(const Briefing& briefing);
/// Throws if the briefing comes from another release.
Briefing read_briefing(const std::function<Bytes(std::size_t size)>& read_exactly);

// ---- The greeting with which a link is opened

/// A launched daemon reports to its parent.
struct Claim {
  std::uint32_t launch = 0;
  /// Its index among the launch's hosts, or its host's name.
  std::variant<std::uint32_t, std::string> host;
};

/// A daemon that has lost its parent turns to the head, with all that it still reaches.
struct Rejoin {
  DaemonId id = 0;
  IdSet reach;
};

struct Join {
  Host host;
};

struct Sideways {
  DaemonId id = 0;
};

using Greeting = std::variant<Claim, Rejoin, Join, Sideways>;

// ---- On a link

struct Heartbeat {};

/// Hosts whose daemons have consecutive ids.
struct Branch {
  struct Login {
    std::uint32_t index = 0;
    std::string user;
    std::uint16_t port = 0;
  };
  HostList names;
  std::vector<Login> logins;
};

/// What all daemons of a DVM know alike.
struct Charter {
  std::string instance;
  std::string program;
  link::Contact head;
};

/// A parent's first message.
struct Welcome {
  DaemonId id = 0;
  std::string host;
  Charter charter;
  /// The hosts that this daemon starts in turn, from id + 1 on.
  Branch branch;
  /// On the head's clock: now, and when the login to this host began.
  Duration now{};
  Duration login_began{};
  /// Only for a joiner, which had no briefing.
  std::vector<mca::Setting> settings;
};

/// From the head to a set of daemons. Each answers an inquiry once, and the answers are merged on the way up.
struct Multicast {
  IdSet targets;
  InquiryId inquiry = 0;
  BytesView body;
};

struct Answer {
  IdSet who;
  Bytes what;
};

struct Answers {
  InquiryId inquiry = 0;
  std::vector<Answer> answers;
};

struct Unicast {
  DaemonId from = 0;
  DaemonId to = 0;
  /// Keeps its place behind the sender's output.
  bool bulk = false;
  BytesView body;
};

/// For the head, which needs to hear it from just one daemon: repeats are dropped on the way.
struct Announcement {
  BytesView body;
};

/// A daemon is gone, or never came, and has taken its branch out of reach.
struct Detached {
  DaemonId id = 0;
  IdSet reach;
  /// Where its launch failed, if it never reported.
  std::optional<LaunchStep> step;
  /// The daemon that noticed.
  DaemonId parent = 0;
  Error why;
};

/// Asks for a sideways link. An empty contact declines it.
struct Invitation {
  DaemonId from = 0;
  DaemonId to = 0;
  link::Contact contact;
};

struct Shutdown {};

/// The views in a frame point into the bytes that it was read from.
using Frame =
    std::variant<Heartbeat, Welcome, Multicast, Answers, Unicast, Announcement, Detached, Invitation, Shutdown>;

// The codec is instantiated once, here. Reading throws if the bytes are malformed.
Bytes write(const Greeting& greeting);
Bytes write(const Frame& frame);
Greeting read_greeting(BytesView bytes);
Frame read_frame(BytesView bytes);

}  // namespace muster::protocol
