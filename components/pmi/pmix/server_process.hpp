// The child process in which libpmix serves one job. The library leaks and can hang, so it goes with its job.
#pragma once

#include <map>
#include <muster/component.hpp>

#include "frame_stream.hpp"
#include "messages.hpp"
#include "server_child.hpp"

namespace muster::pmix {

class ServerProcess {
 public:
  struct Handlers {
    /// Throwing makes the error the call's answer.
    std::function<void(Tag tag, to_daemon::Message call, Buffer payload)> on_call;
    /// The server has died, hung or could not start. Called once.
    std::function<void(const Error& why)> on_failure;
  };

  ServerProcess(Context& context, std::unique_ptr<ServerChild> child, Budget& budget, Duration patience,
                Handlers handlers);

  /// If start() or register_job() fails, the whole server fails, and `reply` is not called.
  void start(to_server::Start order, const std::function<void(LibpmixRelease)>& reply);
  void register_job(to_server::Register order, const std::function<void(std::vector<Environment>)>& reply);
  /// Until this is called, the clients' sockets are kept back.
  void begin_serving();
  bool is_serving() const { return is_serving_ && !is_over_; }
  /// Known once start() has replied.
  LibpmixRelease release() const { return release_; }
  void call(const to_server::Message& message, PmiServices::Reply<Buffer> reply);
  void tell(const to_server::Message& message);
  void answer(Tag tag, Result<std::vector<Buffer>> payload);
  /// Handles all that the server has sent.
  void catch_up() { messages_->catch_up(); }
  /// Ends the process, without counting that as a failure.
  void end();

  /// A socket on which to speak to libpmix as one of its clients.
  Descriptor connect();
  void hand_over(Descriptor client);
  /// The server has been given work, and so must show that it is alive.
  void expect_progress();
  /// A connection to the server has closed. Fails after a short wait, in which the process may turn out to have died,
  /// which says more.
  void broke(const std::string& how);

 private:
  void receive(Tag tag, const Buffer& body);
  void hand_over_clients();
  void keep_last_words();
  void check_progress();
  void fail(const std::string& how);

  Context& context_;
  std::unique_ptr<ServerChild> child_;
  Budget& budget_;
  Duration patience_;
  Handlers handlers_;
  bool is_serving_ = false;
  LibpmixRelease release_;
  bool is_over_ = false;
  Handle failure_timer_;

  std::optional<FrameStream> messages_;
  std::map<Tag, PmiServices::Reply<Buffer>> replies_;
  Tag next_tag_ = 0;
  /// The server's calls that are not answered yet.
  std::map<Tag, Budget::Share> open_calls_;

  std::deque<Descriptor> clients_to_hand_over_;
  Handle handover_watch_;

  Handle errors_watch_;
  std::string last_words_;

  Handle tick_;
  int silent_ticks_ = 0;
  bool was_given_work_ = false;
};

}  // namespace muster::pmix
