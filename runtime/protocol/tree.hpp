// What daemons say to build the tree, keep it, and carry messages along it.
#pragma once

#include <array>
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

/// All that a daemon needs to reach its launcher. It is the same for all daemons of one launch.
struct Briefing {
  Bytes key;
  DaemonId launcher = 0;
  link::Contact contact;
  std::uint32_t launch = 0;
  std::vector<mca::Setting> settings;
  /// The launcher's environment, if the agent passes that on.
  Environment exported;
};

/// For a daemon's standard input: a line with the release and the length, which every release can read, then the
/// briefing.
Bytes write_briefing(const Briefing& briefing);
/// Throws if the briefing comes from another release.
Briefing read_briefing(const std::function<Bytes(std::size_t size)>& read_exactly);

// ---- The greeting with which a link is opened

/// A launched daemon reports to its launcher.
struct LaunchReport {
  std::uint32_t launch = 0;
  /// Its index among the launch's hosts, or its host's name.
  std::variant<std::uint32_t, std::string> host;
};

struct Join {
  Host host;
  /// Random. By it the head tells a worker that dials again from a new worker.
  Bytes token;
};

/// A daemon that has its Welcome dials its parent, or the head in its parent's place.
struct Attach {
  DaemonId id = 0;
  /// The daemons below it that it still has a route to.
  IdSet reach;
};

/// A daemon dials a side link, after an Invitation.
struct OpenSideLink {
  DaemonId id = 0;
};

/// A worker is about to join. The head answers with a vector of mca::Setting, and nothing else.
struct AskSettings {};

/// From a worker's keeper to the head: a plugin has ended the daemon, or has not returned.
struct PluginFault {
  DaemonId id = 0;
  Error why;
  bool is_fatal = false;
};

struct Greeting {
  using Purpose = std::variant<LaunchReport, Join, Attach, OpenSideLink, AskSettings, PluginFault>;
  Purpose purpose;
  /// Counts the caller's dials, so that a greeting that was held up does not displace a later one.
  std::uint32_t dial_number = 0;
  /// Where the caller listens.
  link::Contact contact;
};

// ---- Frames, which concern one link and are not sent again on the next

struct Heartbeat {
  /// What has become of the messages of one lane.
  struct Acknowledgement {
    /// The number of the last message that has come.
    std::uint64_t received = 0;
    /// The numbers of the received messages that have yet to reach their goal, in ascending order.
    std::vector<std::uint64_t> pending;
  };
  std::array<Acknowledgement, 2> lanes;
  /// For so many ticks the sender has heard nothing.
  std::uint32_t silence = 0;
  /// From a parent: for so many ticks it may have been out of the head's reach. See overlay::Uplink::drift().
  std::uint32_t drift = 0;
};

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

/// What all daemons of a DVM know alike, whatever their own hosts' parameter files say.
struct DvmIdentity {
  std::string instance;
  std::string program;
  link::Contact head;
  /// The id of the first worker that joins. The head and the hosts that it was started with have those below.
  DaemonId first_joiner = 1;
  std::uint32_t fan_out = 1;
  Duration host_timeout{};
};

/// The answer to a LaunchReport or a Join.
struct Welcome {
  DaemonId id = 0;
  DvmIdentity identity;
  /// The hosts that this daemon starts in turn, from id + 1 on.
  Branch branch;
  /// On the head's clock: now, and when the login to this host began.
  Duration now{};
  Duration login_began{};
  /// Where its parent listens. Empty if the sender is its parent.
  link::Contact parent;
};

/// The sender closes the link, and wants no other.
struct Farewell {
  Error why;
  /// After a Shutdown: the daemons below the sender that did not end in time.
  IdSet lingering;
  /// `why` names a plugin, and is the whole verdict.
  bool blames_plugin = false;
};

using Frame = std::variant<Heartbeat, Welcome, Farewell>;

// ---- Messages, which are numbered and kept until they have reached their goal

/// From the head to a set of daemons. Each answers an inquiry once, and the answers are merged on the way up.
struct Multicast {
  /// Counts the head's multicasts, from 1.
  std::uint64_t number = 0;
  IdSet targets;
  InquiryId inquiry = 0;
  BytesView body;
};

struct Answer {
  IdSet who;
  Bytes what;
};

/// A fact about some ranks of a job, such as their stack. Tallies with the same `what` merge on the way up, also where
/// the answers that they travel with differ.
struct Tally {
  JobId job = 0;
  Bytes what;
  IdSet ranks;
  IdSet daemons;
  /// Of the lowest rank.
  std::int32_t pid = 0;
};

struct Answers {
  InquiryId inquiry = 0;
  std::vector<Answer> answers;
  std::vector<Tally> tallies;
};

/// The unicasts of one flow between two daemons keep their order.
enum class Flow : std::uint8_t {
  overlay,    ///< an OverlayNote
  control,    ///< a Note that overtakes those of the two flows below
  output,     ///< a Note that stays ahead of its sender's later answers
  side_link,  ///< a Note that may take a side link
};

struct Unicast {
  DaemonId from = 0;
  DaemonId to = 0;
  Flow flow = Flow::control;
  /// Counts the flow's unicasts, from 0.
  std::uint64_t number = 0;
  BytesView body;
};

/// For the head, which needs to hear it from just one daemon: repeats are dropped on the way.
struct Announcement {
  BytesView body;
};

/// For the head: a daemon has closed the route to its child, which led to `reach`.
struct Detached {
  DaemonId child = 0;
  IdSet reach;
  /// Why the child is given up. Nothing if the head itself has pruned the child.
  std::optional<Error> why;
};

/// From the head, along the route to these daemons: they are lost, or have another route now.
struct Prune {
  IdSet daemons;
};

struct Shutdown {};

/// The views in a message point into the bytes that it was read from.
using Message = std::variant<Multicast, Answers, Unicast, Announcement, Detached, Prune, Shutdown>;

// ---- The unicasts of the overlay itself

/// Asks for a side link. An empty contact declines it.
struct Invitation {
  link::Contact contact;
};

/// For the head: a daemon that was launched has not come.
struct LaunchFailed {
  DaemonId id = 0;
  /// The daemons that it was to launch.
  IdSet branch;
  LaunchStep step = LaunchStep::login;
  Error why;
  /// Where the sender listens. If the head starts that daemon itself, it sends it there.
  link::Contact launcher;
};

using OverlayNote = std::variant<Invitation, LaunchFailed>;

// The codec is instantiated once, here. Reading throws if the bytes are malformed.
Bytes write(const Greeting& greeting);
Bytes write(const Frame& frame);
Bytes write(const Message& message);
Bytes write(const OverlayNote& note);
Greeting read_greeting(BytesView bytes);
Frame read_frame(BytesView bytes);
Message read_message(BytesView bytes);
OverlayNote read_overlay_note(BytesView bytes);

}  // namespace muster::protocol
