#include "runtime/head/job_streams.hpp"

namespace muster::head {

void JobStreams::output(const protocol::Output& header, Payload bytes) {
  if (const auto client = submission_.client.lock()) {
    if (header.wants_credit) awaiting_credit_[header.daemon] = header.block;
    client->send(header, std::move(bytes));
  } else if (header.wants_credit) {
    credit(header.daemon, header.block);
  }
}

void JobStreams::follow_interactive_rank(Rank rank) {
  const auto on_exited = [this] { submission_.tell(client::TerminalUse{submission_.ticket, false}); };
  const auto on_started = [this, rank, on_exited] {
    submission_.tell(client::TerminalUse{submission_.ticket, true});
    interactive_rank_ = dvm_.inquiries.ask(input_daemons_, protocol::AwaitExit{job_, rank}, {on_exited});
  };
  interactive_rank_ = dvm_.inquiries.ask(input_daemons_, protocol::AwaitStart{job_}, {on_started});
}

void JobStreams::client_left() {
  for (const auto& [daemon, block] : awaiting_credit_) credit(daemon, block);
}

void JobStreams::credit(DaemonId daemon, std::uint64_t block) {
  dvm_.overlay.tree().send(daemon, protocol::write(protocol::Note{protocol::Credit{job_, daemon, block}}));
}

void JobStreams::replay(const InputRecord& record) {
  for (Bytes& block : record.blocks()) input(std::move(block), false);
}

void JobStreams::input(Bytes bytes, bool wants_receipt) {
  if (!wants_receipt) return dvm_.inquiries.tell(input_daemons_, protocol::WriteInput{job_, std::move(bytes)});
  feeding_.add([&](const Callback& drop) {
    auto on_taken = [this, drop, size = bytes.size()] {
      submission_.tell(client::InputTaken{submission_.ticket, size});
      drop();
    };
    return dvm_.inquiries.ask(input_daemons_, protocol::WriteInput{job_, std::move(bytes)}, {on_taken});
  });
}

}  // namespace muster::head
