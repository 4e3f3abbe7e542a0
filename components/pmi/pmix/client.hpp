// One rank's connection, relayed to libpmix one request at a time.
#pragma once

#include "server_process.hpp"
#include "wire.hpp"

namespace muster::pmix {

class Client : public std::enable_shared_from_this<Client> {
 public:
  struct Handlers {
    /// The rank has made its first request. Until then it may still give up and connect anew.
    Callback on_started;
    /// Each request must be forwarded, intercepted or answered, now or later.
    std::function<void(Client& client, Tag tag, const PmixRequest& request, const Buffer& body)> on_request;
    /// libpmix has replied to a request that was forwarded. Called before the rank has the reply.
    Callback on_forwarded_reply;
    std::function<void(const Error& why)> on_fault;
    /// May drop the client.
    std::function<void(Client& client)> on_closed;
  };

  Client(Loop& loop, Budget& budget, ServerProcess& server, Descriptor socket, ClientGreeting greeting,
         Handlers handlers);

  const ClientGreeting& greeting() const { return greeting_; }
  Rank rank() const { return greeting_.name.rank; }
  bool must_finalize() const { return library_ && last_kind_ != PmixRequest::Kind::finalize; }
  bool is_success(const Buffer& reply) const;
  void forward(Tag tag, Buffer body);
  void answer(Tag tag, pmix_status_t status);
  void reply(Tag tag, Buffer body);

  /// Gets libpmix's reply in the rank's place, or nothing if the rank leaves first.
  using Interceptor = std::function<void(const std::optional<Buffer>& reply)>;
  void intercept(Tag tag, Buffer body, Interceptor interceptor);
  bool awaits_interception() const { return !interceptors_.empty(); }
  /// Sends libpmix requests of the relay's own in this rank's name, all in one write. The rank sees no reply.
  void ask(const std::vector<std::pair<Bytes, Interceptor>>& questions);

  /// Forwards a get that libpmix holds until a local rank commits its data, which may never happen.
  void forward_awaiting(Rank owner, Tag tag, Buffer body);
  /// Fails the gets that wait for this owner's commit.
  void stop_awaiting(Rank owner);

  void catch_up() { rank_.catch_up(); }

 private:
  struct Awaited {
    Rank owner = 0;
    /// Kept so that it counts against the budget.
    Buffer request;
  };

  void on_request(Tag tag, const Buffer& body);
  void on_reply(Tag tag, Buffer body);
  void on_closed();
  bool repeats_itself(PmixRequest::Kind kind);
  void reach_library();

  Loop& loop_;
  Budget& budget_;
  ServerProcess& server_;
  ClientGreeting greeting_;
  Handlers handlers_;
  FrameStream rank_;
  std::optional<FrameStream> library_;
  std::map<Tag, Awaited> awaited_;
  std::map<Tag, Interceptor> interceptors_;
  /// libpmix packs the reply to a get that had to wait in the varint format, whatever the client's. So for a client of
  /// the other format, each get that succeeds is made a second time. These are the gets still on their first.
  std::map<Tag, Buffer> to_repeat_;
  /// The tags of ask() count downwards, since the rank's count upwards from 100.
  Tag own_tag_ = std::numeric_limits<Tag>::max();
  PmixRequest::Kind last_kind_{};
  bool is_answered_ = true;
  bool overlaps_requests_ = false;
};

}  // namespace muster::pmix
