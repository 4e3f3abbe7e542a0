// muster-pmix: libpmix's server for one job on one host. Its daemon starts it, and speaks to it as messages.hpp says.
// With --major-version it only exits, with the major version of its libpmix as its status.
#include <malloc.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>
#include <cstdio>

#include "clients.hpp"
#include "control.hpp"
#include "framework/toolbox/signals.hpp"
#include "library.hpp"
#include "other_jobs.hpp"
#include "registration.hpp"
#include "upcalls.hpp"

namespace muster::pmix {
namespace {

[[noreturn]] void exit_with(const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "muster-pmix: %s\n", error.what()));
  std::_Exit(status::failure);  // libpmix's threads may still be running.
}

class CallHandler {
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

  void handle(Tag /*tag*/, const to_server::Preload& call) {
    try {
      start_library(call.library);
      is_preloaded_ = true;
    } catch (const Error& error) {
      exit_with(error);  // There is no call to answer. A job that has taken this server meanwhile gets these words.
    }
  }

  void handle(Tag tag, const to_server::Start& call) {
    has_own_port_ = call.library.access == to_server::Access::own_port;
    if (!is_preloaded_) start_library(call.library);
    link_.answer(tag, {}, encode(take_job(call)));
  }

  void handle(Tag tag, const to_server::Register& call) {
    if (std::exchange(is_registered_, true))
      PMIx_server_deregister_nspace(proc_named(served_job().name, 0).nspace, nullptr, nullptr);
    register_own_job(call);
    const IdSet& ranks = served_job().host.ranks;
    std::vector<Environment> environments;
    for (const Rank rank : has_own_port_ ? ranks : IdSet::of(ranks[0]))
      environments.push_back(Clients::environment_of(rank));
    auto answer = [this, tag, payload = encode(environments)] { link_.answer(tag, {}, payload); };
    const auto parent = call.job.parent ? job_named(served_job().name, call.job.parent->job) : std::nullopt;
    if (!parent || !has_own_port_) return answer();
    introduce_parent(*parent, answer);
  }

  void handle(Tag tag, const to_server::Introduce& call) {
    introduce(call.job, [this, tag](bool is_known) { link_.answer(tag, is_known ? Result<>() : Error("it is gone")); });
  }

  void handle(Tag tag, const to_server::GetModex& call) {
    link_.answer(tag, {}, encode(clients_.modex_of(call.rank, call.key)));
  }

  static void handle(Tag /*tag*/, const to_server::Lost& news) { deliver(news); }
  static void handle(Tag /*tag*/, const to_server::Event& news) { deliver(news); }

  void handle(Tag tag, const to_server::Depart& call) { link_.answer(tag, {}, encode(clients_.depart(call))); }

  [[noreturn]] void handle(Tag tag, const to_server::Finalize& /*call*/) {
    to_server::FinalModex modex;
    for (const Rank rank : served_job().host.ranks) {
      if (auto data = clients_.modex_of(rank, {}).data) modex[rank] = std::move(*data);
    }
    PMIx_server_finalize();
    link_.answer(tag, {}, encode(modex));
    DaemonLink::await_end();
  }

  void handle(Tag tag, const to_server::Ping& /*call*/) {
    await_library();
    link_.answer(tag, {});
  }

  DaemonLink& link_ = DaemonLink::instance();
  Clients& clients_ = Clients::instance();
  bool is_preloaded_ = false;
  bool has_own_port_ = false;
  bool is_registered_ = false;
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

int main(int count, char** arguments) {
  try {
    const std::string_view option = count == 2 ? arguments[1] : "";
    if (option == muster::pmix::Clients::stand_in_option) muster::pmix::Clients::be_stand_in();
    if (option == "--major-version")
      return static_cast<int>(muster::pmix::LibpmixRelease::parse(PMIx_Get_version()).numbers[0]);
    if (::send(muster::pmix::message_descriptor, nullptr, 0, MSG_NOSIGNAL) != 0)
      throw muster::Error("this program is started by Muster's daemons; use `muster run`");
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    muster::ignore_users_signals();
    muster::pmix::raise_descriptor_limit();
    ::mallopt(M_ARENA_MAX, 1);  // The threads take turns, so one heap does for all.
    muster::pmix::CallHandler().run();
  } catch (const std::exception& error) {
    muster::pmix::exit_with(error);
  }
}
