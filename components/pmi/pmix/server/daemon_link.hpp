// The server's end of its connection to the daemon.
#pragma once

#include <map>
#include <mutex>

#include "components/pmi/pmix/frame.hpp"
#include "components/pmi/pmix/messages.hpp"

namespace muster::pmix {

/// libpmix's thread makes the calls, and the main thread reads. The process exits when the daemon has gone.
class DaemonLink {
 public:
  struct Call {
    Tag tag = 0;
    to_server::Message message;
  };

  /// libpmix's callbacks carry no context, so the process has one link.
  static DaemonLink& instance();

  /// `reply` runs on the main thread.
  void call(const to_daemon::Message& message, PmiServices::Reply<Buffer> reply, BytesView payload = {});
  template <class RankCall>
  void ask(RankCall request, PmiServices::Reply<typename RankCall::Answer> reply) {
    auto decoding = [reply = std::move(reply)](const Result<Buffer>& answer) {
      if (answer.ok()) {
        reply(decode<typename RankCall::Answer>(answer.value().view()));
      } else {
        reply(answer.error());
      }
    };
    call(to_daemon::Call{}, std::move(decoding), encode(pmi_call::Any(std::move(request))));
  }
  void warn(std::string words) {
    ask(pmi_call::Warn{std::move(words)}, [](const Result<>& /*shown*/) {});
  }
  void notify(const to_daemon::Message& message);
  void answer(Tag tag, const Result<>& outcome, BytesView payload = {});

  /// Waits for the daemon's next call, and meanwhile delivers its answers.
  Call next_call();
  /// Waits until the daemon closes the connection, and delivers nothing meanwhile.
  [[noreturn]] static void await_end();

 private:
  void send(Tag tag, const to_daemon::Message& message, BytesView payload);
  PmiServices::Reply<Buffer> take_reply(Tag tag);

  std::mutex writing_;
  std::mutex bookkeeping_;
  std::map<Tag, PmiServices::Reply<Buffer>> replies_;
  Tag last_tag_ = 0;
};

}  // namespace muster::pmix
