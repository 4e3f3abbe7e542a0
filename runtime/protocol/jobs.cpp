#include "runtime/protocol/jobs.hpp"

namespace muster::protocol {

Bytes write(const Order& order) { return encode(order); }
Bytes write(const Note& note) { return encode(note); }
Order read_order(BytesView bytes) { return decode<Order>(bytes); }
Note read_note(BytesView bytes) { return decode<Note>(bytes); }

}  // namespace muster::protocol
