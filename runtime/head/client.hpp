// One client of the head.
#pragma once

#include <map>
#include <muster/connection.hpp>

#include "runtime/head/head.hpp"
#include "runtime/protocol/client_channel.hpp"

namespace muster::head {

namespace client = protocol::client;

struct Client {
  std::unique_ptr<Connection> connection;
  EventSink* sink = nullptr;
  /// Null until the client's Hello.
  std::shared_ptr<const Environment> environment;
  std::shared_ptr<const client::Submitter> submitter = std::make_shared<client::Submitter>();
  /// The first job of each submission that has not finished.
  std::map<client::Ticket, JobId> submissions;
  /// The first job of each submission for which the client has yet to send Written.
  std::map<client::Ticket, JobId> unconfirmed;
  /// These two are 0 for none.
  JobId batch = 0;
  JobId first_dry_run = 0;
  /// If set, the client may submit no further job, and this is why.
  std::optional<Error> refusal;
  /// The head is another client's private one.
  bool is_visitor = false;
  /// It has asked for the DVM to stop.
  bool awaits_stop = false;
  std::uint64_t dropped_notices = 0;
  Handle listing_processes;

  /// Whether the client has left so much unread that notices and progress are no longer sent to it.
  bool is_backlogged() const {
    constexpr std::size_t most_backlog = std::size_t{16} << 20;
    return connection->backlog() >= most_backlog;
  }

  void send(const client::Event& event, Payload payload = {}) {
    if (sink != nullptr && sink->present(event, payload)) return;
    if (is_backlogged() && std::holds_alternative<client::Notice>(event)) {
      ++dropped_notices;
      return;
    }
    if (const auto count = std::exchange(dropped_notices, 0); count > 0)
      client::send(*connection, client::Notice::warning(concat(count, " unread messages were dropped")));
    client::send(*connection, event, payload.bytes());
  }
};

using ClientPtr = std::shared_ptr<Client>;

/// Sends to a client that may have left since it asked.
inline void send_to(const std::weak_ptr<Client>& weak, const client::Event& event) {
  if (const auto client = weak.lock()) client->send(event);
}

}  // namespace muster::head
