// The decoders of all that daemons and clients say. What one accepts must encode, and decode again.
#include <cstdlib>

#include "runtime/job/job_view.hpp"
#include "runtime/protocol/client_channel.hpp"
#include "runtime/protocol/jobs.hpp"
#include "runtime/protocol/tree.hpp"

namespace muster::fuzz_messages {
namespace {

template <class Read>
void round_trip(BytesView bytes, Read read) {
  const Bytes written = protocol::write(read(bytes));
  try {
    if (protocol::write(read(written)) != written) std::abort();
  } catch (const Error&) {
    std::abort();
  }
}

void look_at_launch(BytesView bytes) {
  auto order = protocol::read_order(bytes);
  auto* launch = std::get_if<protocol::Launch>(&order);
  if (launch == nullptr) return;
  const JobView job(std::move(launch->layout), "fuzz", 0);
  if (job.size() > 0 && !job.ranks_on(job.host_of(job.size() - 1)).contains(job.size() - 1)) std::abort();
}

void decode_as(std::uint8_t kind, BytesView bytes) {
  switch (kind % 9) {
    case 0:
      return round_trip(bytes, protocol::read_greeting);
    case 1:
      return round_trip(bytes, protocol::read_frame);
    case 2:
      return round_trip(bytes, protocol::read_order);
    case 3:
      return round_trip(bytes, protocol::read_note);
    case 4:
      return (void)protocol::client::read_request(Buffer(Bytes(bytes)));
    case 5:
      return (void)protocol::client::read_event(Buffer(Bytes(bytes)));
    case 6:
      return round_trip(bytes, protocol::read_message);
    case 7:
      return round_trip(bytes, protocol::read_overlay_note);
    default:
      return look_at_launch(bytes);
  }
}

}  // namespace
}  // namespace muster::fuzz_messages

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    if (size > 0) muster::fuzz_messages::decode_as(data[0], {reinterpret_cast<const char*>(data + 1), size - 1});
  } catch (const muster::Error&) {
    // A refusal is the right answer to most of this.
  }
  return 0;
}
