// The client protocol on a connection. Reading throws if the message is malformed.
#pragma once

#include <muster/connection.hpp>

#include "runtime/protocol/client.hpp"

namespace muster::protocol::client {

void send(Connection& connection, const Request& request);
void send(Connection& connection, const Event& event, Buffer payload = {});

Request read_request(const Buffer& message);

struct Received {
  Event event;
  Buffer payload;
};
Received read_event(const Buffer& message);

}  // namespace muster::protocol::client
