#include "runtime/protocol/client_channel.hpp"

namespace muster::protocol::client {

void send(Connection& connection, const Request& request) { connection.send(encode(request), {}); }

void send(Connection& connection, const Event& event, Buffer payload) {
  connection.send(encode(event), std::move(payload));
}

Request read_request(const Buffer& message) { return decode<Request>(message.view()); }

Received read_event(const Buffer& message) {
  Reader reader(message.view());
  auto event = reader.read<Event>();
  return {std::move(event), message.slice(message.size() - reader.rest().size())};
}

}  // namespace muster::protocol::client
