#include "runtime/head/job_streams.hpp"

namespace muster::head {

void JobStreams::output(const protocol::Output& header, Payload bytes) {
  // When a daemon on the way was lost, blocks come after a gap, and then all come again.
  std::uint64_t& next = next_output_[header.daemon];
  if (header.block > next || (header.block < next && !header.wants_credit)) return;
  if (header.block == next) {
    ++next;
  } else {
    bytes = {};
  }
  if (const auto session = submission_.client.lock()) {
    session->send(header, std::move(bytes));
  } else if (header.wants_credit) {
    credit(header.daemon, header.block);
  }
}

void JobStreams::client_left() {
  for (const auto& [daemon, next] : next_output_) {
    if (next > 0) credit(daemon, next - 1);
  }
}

void JobStreams::credit(DaemonId daemon, std::uint64_t block) {
  dvm_.overlay.tree().send(daemon, protocol::write(protocol::Note{protocol::Credit{job_, daemon, block}}));
}

void JobStreams::input(Bytes bytes) {
  feeding_.add([&](const Callback& drop) {
    auto on_taken = [this, drop, size = bytes.size()] {
      submission_.tell(client::InputTaken{submission_.ticket, size});
      drop();
    };
    return dvm_.inquiries.ask(input_daemons_, protocol::Feed{job_, next_input_++, std::move(bytes)}, {on_taken});
  });
}

}  // namespace muster::head
