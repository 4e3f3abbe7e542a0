// Serves the head's clients: their connections and their own jobs. Other requests go on to the other desks.
#pragma once

#include <list>

#include "runtime/head/control_desk.hpp"
#include "runtime/head/host_desk.hpp"

namespace muster::head {

class ClientDesk {
 public:
  ClientDesk(Dvm& dvm, Jobs& jobs) : dvm_(dvm), jobs_(jobs) {}

  /// A client has asked for the DVM to stop, or a private head's client has left.
  std::function<void(const Error& why)> on_stop;

  std::function<void(client::Request)> attach(std::unique_ptr<Connection> connection, EventSink* sink);
  /// Sends the event to all clients but visitors, and returns whether there is any such client. A backlogged one misses
  /// it.
  bool tell_all(const client::Event& event);
  void disconnect_all(const Error& why);
  /// Tells the clients that asked for the DVM to stop that some daemons may remain.
  void report_lingering(const Error& why);
  HostDesk& host_desk() { return host_desk_; }
  /// Calls back when all clients have been sent what waits for them, or after a second.
  void flush(Callback on_flushed);

 private:
  void receive(const ClientPtr& client, client::Request request);
  void disconnect(const ClientPtr& client, const Error& why);
  void remove(const ClientPtr& client);
  void finish_if_flushed();

  void serve(const ClientPtr& client, client::Hello& hello);
  static void serve(const ClientPtr& client, client::Submitter& submitter);
  void serve(const ClientPtr& client, client::Submit& request);
  void serve(const ClientPtr& client, const client::Written& written);
  void serve(const ClientPtr& client, const client::Withdraw& request);
  void serve(const ClientPtr& client, client::Input& input);
  void serve(const ClientPtr& client, const protocol::Credit& credit);
  void serve(const ClientPtr& client, const client::Interrupt& request);
  void serve(const ClientPtr& client, const client::Forward& request);
  void serve(const ClientPtr& client, const client::Resize& request);
  void serve(const ClientPtr& client, const client::ListProcesses& request);
  void serve(const ClientPtr& client, const client::Stop& request) const;

  Dvm& dvm_;
  Jobs& jobs_;
  std::list<ClientPtr> clients_;
  bool has_had_client_ = false;
  HostDesk host_desk_{dvm_};
  Batches batches_{dvm_, jobs_};
  ControlDesk control_desk_{dvm_, jobs_, batches_};
  Callback on_flushed_;
  Handle flush_timer_;
};

}  // namespace muster::head
