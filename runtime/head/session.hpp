// One client of the head.
#pragma once

#include <map>
#include <muster/connection.hpp>

#include "runtime/head/head.hpp"
#include "runtime/protocol/client_channel.hpp"

namespace muster::head {

namespace client = protocol::client;

struct Session {
  std::unique_ptr<Connection> connection;
  Presenter* presenter = nullptr;
  /// Null until its Hello.
  std::shared_ptr<const Environment> environment;
  /// The first job of each submission that has not finished.
  std::map<client::Ticket, JobId> submissions;

  void send(const client::Event& event, Payload payload = {}) const {
    if (presenter == nullptr || !presenter->present(event, payload)) client::send(*connection, event, payload.bytes());
  }
};

/// Sends to a client that may have left since it asked.
inline void send_to(const std::weak_ptr<Session>& client, const client::Event& event) {
  if (const auto session = client.lock()) session->send(event);
}

}  // namespace muster::head
