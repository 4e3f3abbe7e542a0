#include "runtime/link/reception.hpp"

#include <muster/transport.hpp>

#include "runtime/parameters/links.hpp"

namespace muster::link {

Reception::Reception(mca::Registry& registry, Bytes key, std::optional<std::uint32_t> own_id, AcceptHandler on_accept)
    : registry_(registry), key_(std::move(key)), own_id_(own_id), on_accept_(std::move(on_accept)) {}

void Reception::admit(std::unique_ptr<Connection> connection, const std::string& transport) {
  if (unanswered_.size() == most_unanswered) drop(unanswered_.begin(), "too many callers are silent", busy_notice);
  await(std::move(connection), transport);
  const auto caller = std::prev(unanswered_.end());
  caller->deadline = registry_.services().loop.after(
      registry_.parameters().duration(handshake_timeout),
      [this, caller] { drop(caller, "it did not prove the key in time", caller->seal ? BytesView() : busy_notice); });
}

void Reception::await(std::unique_ptr<Connection> connection, const std::string& transport) {
  const auto caller = unanswered_.insert(unanswered_.end(), {std::move(connection), transport});
  caller->connection->limit_messages(largest_hello);
  const auto hear = [this, caller](const Buffer& message) {
    if (caller->seal) {
      hear_greeting(caller, message);
    } else {
      hear_hello(caller, message.view());
    }
  };
  caller->connection->start(
      {.on_message = hear, .on_closed = [this, caller](const Error& why) { drop(caller, why.what()); }});
}

void Reception::hear_hello(CallerIterator caller, BytesView hello) {
  if (!own_id_) return drop(caller, "this end has no id yet", busy_notice);
  if (answered_.size() == most_answered) return drop(caller, "too many handshakes are open", busy_notice);
  try {
    HelloReply answer = answer_hello({key_, *own_id_, registry_.services().random(nonce_size)}, hello);
    if (answer.is_other_version)
      registry_.log(Transport::framework).warn("refused a caller: ", answer.seal.error().cause());
    // A refused dialer is kept too, until it has read why and hangs up.
    caller->seal = std::move(answer.seal);
    answered_.splice(answered_.end(), unanswered_, caller);
    caller->connection->limit_messages(largest_greeting + Seal::overhead);
    caller->connection->send(std::move(answer.reply), {});
  } catch (const Error& why) {
    drop(caller, why.what(), wrong_key_notice);
  }
}

void Reception::hear_greeting(CallerIterator caller, const Buffer& wire) {
  Frame greeting{};
  try {
    greeting = caller->seal->value().unwrap(wire);
  } catch (const Error& why) {
    return drop(caller, why.what());
  }
  if (greeting.kind != FrameKind::greeting) return drop(caller, "it did not prove the key");

  registry_.log(Transport::framework)
      .at(verbosity::choice, "link by ", caller->transport, " accepted by peer ", own_id_.value_or(0));
  auto link = std::make_unique<Link>(registry_.services().loop, std::move(caller->connection), caller->seal->value(),
                                     caller->transport);
  answered_.erase(caller);
  // A copy, since the handler may drop this reception.
  const AcceptHandler on_accept = on_accept_;
  on_accept(std::move(link), greeting.header);
}

void Reception::drop(CallerIterator caller, const std::string& reason, BytesView notice) {
  const bool refused = caller->seal && !caller->seal->ok();
  registry_.log(Transport::framework)
      .at(verbosity::detail, "dropped a caller on ", caller->transport, ": ",
          refused ? caller->seal->error().what() : reason);
  if (!notice.empty()) caller->connection->send(Bytes(notice), {});
  (caller->seal ? answered_ : unanswered_).erase(caller);
}

}  // namespace muster::link
