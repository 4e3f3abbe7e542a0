#include "clients.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "registration.hpp"
#include "upcalls.hpp"

namespace muster::pmix {
namespace {

using Kind = to_daemon::ClientNews::Kind;

template <Kind What>
pmix_status_t on_client(const pmix_proc_t* client, void* /*object*/, pmix_op_cbfunc_t /*done*/, void* /*context*/) {
  Clients::instance().note({client->rank, What});
  return PMIX_OPERATION_SUCCEEDED;
}

/// Losses that come close together are one event, which names the first as its source and the others in its details.
void on_drop(std::size_t /*handler*/, pmix_status_t /*code*/, const pmix_proc_t* source, pmix_info_t* info,
             std::size_t count, pmix_info_t* /*results*/, std::size_t /*result_count*/,
             pmix_event_notification_cbfunc_fn_t done, void* context) {
  IdSet ranks;
  if (source->nspace == served_job().name) ranks.insert(source->rank);
  for (const pmix_info_t& detail : Infos(info, count)) {
    if (detail.value.type == PMIX_PROC && detail.value.data.proc->nspace == served_job().name)
      ranks.insert(detail.value.data.proc->rank);
  }
  for (const Rank rank : ranks) Clients::instance().note({rank, Kind::dropped});
  if (done != nullptr) done(PMIX_EVENT_ACTION_COMPLETE, nullptr, 0, nullptr, nullptr, context);
}

void expect_clients(std::size_t count) {
  InfoArray settings;
  settings.flag(PMIX_REGISTER_NODATA);
  register_job(served_job().name, count, settings);
}

bool has_key(const pmix_proc_t& rank, const std::string& key) {
  InfoArray directives;
  directives.flag(PMIX_OPTIONAL);
  pmix_value_t* value = nullptr;
  if (PMIx_Get(&rank, key.c_str(), directives.data(), directives.size(), &value) != PMIX_SUCCESS) return false;
  PMIX_VALUE_RELEASE(value);  // NOLINT(*-no-malloc)
  return true;
}

}  // namespace

void add_client_upcalls(pmix_server_module_t& table) {
  table.client_connected = on_client<Kind::connected>;
  table.client_finalized = on_client<Kind::finalized>;
}

Clients& Clients::instance() {
  static Clients clients;
  return clients;
}

void Clients::watch_for_drops() {
  pmix_status_t code = PMIX_ERR_LOST_CONNECTION;
  PMIx_Register_event_handler(&code, 1, nullptr, 0, on_drop, nullptr, nullptr);
}

void Clients::note(to_daemon::ClientNews news) {
  const std::scoped_lock lock(mutex_);
  Record& record = records_[news.rank];
  record.connections += news.kind == Kind::connected ? 1 : record.connections > 0 ? -1 : 0;
  record.was_dropped |= news.kind == Kind::dropped;
  if (!record.is_stood_in_for) DaemonLink::instance().notify(news);
  changed_.notify_all();
}

Environment Clients::environment_of(Rank rank) {
  const pmix_proc_t client = proc_named(served_job().name, rank);
  char** variables = nullptr;
  require(PMIx_server_setup_fork(&client, &variables), "PMIx_server_setup_fork");
  Environment environment{strings_of(variables)};
  PMIX_ARGV_FREE(variables);  // NOLINT(*-no-malloc)
  return environment;
}

// ---- Data

to_server::Modex Clients::modex_of(Rank rank, const std::string& key) {
  // The key is checked before the data is read, since a commit may come in between.
  const bool is_there = key.empty() || has_key(proc_named(served_job().name, rank), key);
  return {data_of(rank), is_there};
}

std::optional<Bytes> Clients::data_of(Rank rank) {
  auto on_data = [](pmix_status_t status, char* data, std::size_t size, void* context) {
    Clients& self = instance();
    const std::unique_ptr<Rank> owner(static_cast<Rank*>(context));
    const std::scoped_lock lock(self.mutex_);
    Record& record = self.records_[*owner];
    record.is_asked = false;
    record.data = status == PMIX_SUCCESS ? Bytes(data, size) : Bytes();
    if (self.awaited_ != *owner) DaemonLink::instance().notify(to_daemon::ClientNews{*owner, Kind::committed});
  };
  std::unique_lock lock(mutex_);
  Record& record = records_[rank];
  if (record.has_departed) return record.data;
  if (std::exchange(record.is_asked, true)) return std::nullopt;
  awaited_ = rank;
  record.data.reset();
  lock.unlock();

  const pmix_proc_t owner = proc_named(served_job().name, rank);
  require(PMIx_server_dmodex_request(&owner, on_data, std::make_unique<Rank>(rank).release()),
          "PMIx_server_dmodex_request");
  await_library();
  lock.lock();
  awaited_.reset();
  return std::exchange(record.data, std::nullopt);
}

// ---- Ranks that have exited

/// libpmix stops waiting for a rank only when a client of that name dies without finalizing, and then only in the
/// fences that are open or name the whole job. So a stand-in process connects under the name and dies, and the name is
/// deregistered after that.
///
/// If the rank itself has died without finalizing, there is no telling which fences have named it since. Each further
/// stand-in then brings all the fences that need the rank one step nearer to their failure, until the daemon stops
/// asking.
bool Clients::depart(const to_server::Depart& order) {
  const Rank rank = order.rank;
  std::unique_lock lock(mutex_);
  Record& record = records_[rank];
  auto await_closing = [&] { return changed_.wait_for(lock, time_to_notice, [&] { return record.connections == 0; }); };
  if (!await_closing()) return false;
  const bool was_dropped = record.was_dropped;
  const auto expected = served_job().host.ranks.size() -
                        std::ranges::count_if(records_, [](auto& one) { return one.second.was_dropped; });
  record.is_stood_in_for = true;
  lock.unlock();
  if (was_dropped) expect_clients(expected + 1);
  stand_in_for(order);
  lock.lock();
  // libpmix would hang if the name of a connected client were withdrawn.
  if (!await_closing() || was_dropped) return false;
  lock.unlock();

  auto data = data_of(rank);
  const pmix_proc_t client = proc_named(served_job().name, rank);
  PMIx_server_deregister_client(&client, nullptr, nullptr);
  lock.lock();
  record.data = std::move(data);
  return record.has_departed = true;
}

void Clients::stand_in_for(const to_server::Depart& order) {
  Environment environment{strings_of(environ)};
  environment.overlay(environment_of(order.rank));
  if (!order.address.entries.empty())
    std::erase_if(environment.entries, [](const std::string& entry) { return entry.starts_with("PMIX_SERVER_URI"); });
  environment.overlay(order.address);
  environment.set("HWLOC_SYNTHETIC", "pu:1");
  std::vector<char*> variables;
  variables.reserve(environment.entries.size() + 1);
  for (std::string& entry : environment.entries) variables.push_back(entry.data());
  variables.push_back(nullptr);
  std::string program = "/proc/self/exe";
  std::string option(stand_in_option);
  const std::array<char*, 3> arguments{program.data(), option.data(), nullptr};
  pid_t child = 0;
  if (::posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), variables.data()) == 0)
    ::waitpid(child, nullptr, 0);
}

/// The stand-in enters a fence before it dies. A fence that its death alone completed would end inside libpmix, and the
/// daemon would never hear which rank had left.
void Clients::be_stand_in() {
  pmix_proc_t self{};
  if (PMIx_Init(&self, nullptr, 0) == PMIX_SUCCESS) {
    auto ignore = [](pmix_status_t /*status*/, void* /*context*/) {};
    PMIx_Fence_nb(nullptr, 0, nullptr, 0, ignore, nullptr);
    PMIx_Commit();  // This also ends the gets that wait for the rank's commit.
  }
  std::_Exit(0);
}

}  // namespace muster::pmix
