// muster-pmix: libpmix's server for one job on one host. Its daemon starts it, and speaks to it as messages.hpp says.
#include <malloc.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>
#include <cstdio>

#include "daemon_link.hpp"
#include "info.hpp"
#include "registration.hpp"

namespace muster::pmix {
namespace {

class Server {
 public:
  [[noreturn]] void run() {
    for (;;) {
      const auto [tag, message] = link_.next_call();
      try {
        std::visit([this, tag = tag](const auto& call) { handle(tag, call); }, message);
      } catch (const Error& error) {
        link_.answer(tag, error);
      }
    }
  }

 private:
  void handle(Tag /*tag*/, const Answer& /*not a call*/) {}

  void handle(Tag tag, const to_server::Serve& call) {
    job_ = call.job.name;
    start_serving(call);
    link_.answer(tag, {});
  }

  void handle(Tag tag, const to_server::Introduce& call) {
    register_other_job(call.job);
    link_.answer(tag, {});
  }

  void handle(Tag tag, const to_server::Provide& call) {
    auto answer = [](pmix_status_t status, char* data, std::size_t size, void* context) {
      const std::unique_ptr<Tag> asked(static_cast<Tag*>(context));
      DaemonLink::instance().answer(*asked, status == PMIX_SUCCESS ? Result<>() : Error(PMIx_Error_string(status)),
                                    {data, size});
    };
    const pmix_proc_t rank = proc_named(job_, call.rank);
    require(PMIx_server_dmodex_request(&rank, answer, std::make_unique<Tag>(tag).release()),
            "PMIx_server_dmodex_request");
  }

  void handle(Tag tag, const to_server::Lost& call) {
    const pmix_proc_t self = proc_named(server_namespace, 0);
    for (const Rank rank : call.ranks) {
      const pmix_proc_t lost = proc_named(job_, rank);
      InfoArray details;  // Kept from default handlers, since MPI's would abort.
      details.add(PMIX_EVENT_AFFECTED_PROC, &lost, PMIX_PROC).flag(PMIX_EVENT_NON_DEFAULT);
      PMIx_Notify_event(PMIX_EVENT_PROC_TERMINATED, &self, PMIX_RANGE_LOCAL, details.data(), details.size(), nullptr,
                        nullptr);
    }
    link_.answer(tag, {});
  }

  void handle(Tag tag, const to_server::Ping& /*call*/) {
    // This changes nothing, and waits for the library's thread.
    PMIx_server_register_resources(nullptr, 0, nullptr, nullptr);
    link_.answer(tag, {});
  }

  DaemonLink& link_ = DaemonLink::instance();
  std::string job_;
};

/// There is a socket for each local rank.
void raise_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace
}  // namespace muster::pmix

int main() {
  try {
    if (::send(muster::pmix::message_descriptor, nullptr, 0, MSG_NOSIGNAL) != 0)
      throw muster::Error("this program is started by Muster's daemons; use `muster run`");
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    muster::pmix::raise_descriptor_limit();
    ::mallopt(M_ARENA_MAX, 1);  // The threads take turns, so one heap does for all.
    muster::pmix::Server().run();
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "muster-pmix: %s\n", error.what()));
  }
  std::_Exit(muster::status::failure);  // libpmix's threads may still be running.
}
