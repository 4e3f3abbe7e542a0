#include "runtime/protocol/jobs.hpp"

namespace muster::protocol {

Error over_request_quota() {
  return Error(concat("a job may keep ", request_quota >> 20, " MiB of published names and open requests at the head"),
               "publish less, and pass bulk data between the ranks themselves");
}

Bytes write(const Order& order) { return encode(order); }
Bytes write(const Note& note) { return encode(note); }
Order read_order(BytesView bytes) { return decode<Order>(bytes); }
Note read_note(BytesView bytes) { return decode<Note>(bytes); }

}  // namespace muster::protocol
