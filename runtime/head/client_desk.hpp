// Serves the head's clients.
#pragma once

#include <list>

#include "framework/toolbox/pending.hpp"
#include "runtime/head/jobs.hpp"
#include "runtime/head/session.hpp"
#include "runtime/head/written_output.hpp"

namespace muster::head {

class ClientDesk {
 public:
  ClientDesk(Dvm& dvm, Jobs& jobs) : dvm_(dvm), jobs_(jobs) {}

  /// A client has asked for the DVM to stop, or a private head's client has left.
  std::function<void(const Error& why)> on_stop;

  std::function<void(client::Request)> attach(std::unique_ptr<Connection> connection, Presenter* presenter);
  /// Returns whether there is any client that is no visitor. One that is not reading misses it.
  bool tell_all(const client::Event& event);
  void dismiss_all(const Error& why);
  /// Tells those who asked for the DVM to stop that it has not quite.
  void fail_stop(const Error& why);
  void hosts_changed();
  /// Calls back when all clients have been sent what waits for them, or have had their time.
  void flush(Callback on_flushed);

 private:
  using Client = std::shared_ptr<Session>;

  void receive(const Client& client, client::Request request);
  void dismiss(const Client& client, const Error& why);
  void leave(const Client& client);
  void finish_if_flushed();
  std::vector<const Job*> jobs_meant(std::optional<JobId> number) const;
  static void answer(const Client& client, client::Ticket ticket, const Callback& action);

  static void serve(const Client& client, client::Hello& hello);
  static void serve(const Client& client, client::Submitter& submitter);
  void serve(const Client& client, client::Submit& request);
  void serve(const Client& client, const client::Written& written);
  void serve(const Client& client, const client::Withdraw& request);
  void serve(const Client& client, client::Input& input);
  void serve(const Client& client, const protocol::Credit& credit);
  void serve(const Client& client, const client::Interrupt& request);
  void serve(const Client& client, const client::Forward& request);
  void serve(const Client& client, const client::Resize& request);
  void serve(const Client& client, const client::Signal& request);
  void serve(const Client& client, const client::Kill& request);
  void serve(const Client& client, const client::Wait& request);
  void serve(const Client& client, const client::AwaitHosts& request);
  void serve(const Client& client, const client::ListJobs& request);
  void serve(const Client& client, const client::ListStacks& request);
  void serve(const Client& client, const client::ListProcesses& request);
  void serve(const Client& client, const client::ListHosts& request);
  void serve(const Client& client, const client::Check& request);
  void serve(const Client& client, const client::Stop& request) const;

  Dvm& dvm_;
  Jobs& jobs_;
  std::list<Client> clients_;
  bool has_had_client_ = false;
  /// Each returns whether it has what it waited for.
  std::list<std::function<bool()>> awaiting_hosts_;
  WrittenOutput written_;
  Pending pending_;
  Callback on_flushed_;
  Handle flush_timer_;
};

}  // namespace muster::head
