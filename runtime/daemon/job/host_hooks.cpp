#include "runtime/daemon/job/host_hooks.hpp"

#include "framework/mca/guard.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::daemon {

std::string HostHooks::make_directory(const std::string& hook) {
  const Scratch own = directories().inside(hook);
  own.create();
  return own.files;
}

void HostHooks::prepare(const Callback& on_done) {
  if (failures_.is_closed()) return on_done();
  const auto conclude = [this, on_done](const std::optional<Error>& failure) {
    if (failure) failures_.fail(*failure);
    on_done();
  };
  const auto failure = mca::guard({}, [this] {
    for (auto& name : chain_.choose(job_.launch.hooks))
      job_.daemon.tell_head(protocol::HookLacking{job_.id(), std::move(name)});
  });
  if (failure) return conclude(failure);
  chain_.start(conclude);
}

// ---- The coordinator

protocol::CoordinatorOffer HostHooks::offer_coordinator() {
  Machine& machine = job_.daemon.machine;
  const mca::Services& services = registry().services();
  protocol::CoordinatorOffer offer{{job_.host}};
  if (services.host_name != job_.host) offer.addresses.push_back(services.host_name);
  while (offer.ports.size() < job_.launch.hooks.coordinated.size()) {
    const auto random = static_cast<std::uint32_t>(std::hash<Bytes>()(services.random(4)));
    offer.ports.push_back(ports_.emplace_back(machine.reserve_port(random)).number);
  }
  if (job_.view->host_count() == 1 || offer.ports.empty()) return offer;
  std::ranges::move(machine.outward_addresses(), std::back_inserter(offer.addresses));
  port_listener_ = machine.answer_trials(offer.ports.front());
  return offer;
}

void HostHooks::set_coordinator(protocol::Coordinator coordinator) {
  port_listener_.reset();
  coordinator_ = std::move(coordinator);
}

std::optional<muster_coordinator_facts> HostHooks::coordinator(const std::string& hook) const {
  const auto& hooks = job_.launch.hooks.coordinated;
  const auto position = static_cast<std::size_t>(std::ranges::find(hooks, hook) - hooks.begin());
  if (position >= coordinator_.ports.size()) return std::nullopt;
  return muster_coordinator_facts{coordinator_.address.c_str(), coordinator_.ports[position]};
}

// ---- Ranks

void HostHooks::rank_starting(Rank rank, Command& command) {
  if (!chain_.serves(hooks::rank_starting | hooks::rank_forked)) return;
  chain_.start_rank(facts_.of_rank(rank), command);
  additions_ = command.additions;
}

/// An odls that was built for 0.1 may start ranks in its own way, and so ignore what the hooks have added. A rank may
/// run without its limits, but not without a rank_forked, which may be what puts it into a container.
void HostHooks::rank_started() {
  const auto additions = std::exchange(additions_, nullptr);
  const auto* setup = additions ? additions->extension<ChildSetup>() : nullptr;
  if (setup == nullptr || *setup->was_applied || setup->actions.empty()) return;
  throw Error("the odls component has started the rank without this hook's rank_forked",
              "use one that hands the rank's command on to Processes::spawn")
      .at(setup->actions.front().place);
}

void HostHooks::rank_exited(Rank rank, pid_t pid, const Exit& exit) {
  if (!chain_.serves(hooks::rank_exited)) return;
  muster_rank_facts facts = facts_.of_rank(rank);
  facts.pid = pid;
  facts.signal = exit.signal;
  facts.code = exit.code;
  facts.cpu_seconds = std::chrono::duration<double>(exit.usage.cpu_time).count();
  facts.peak_bytes = exit.usage.peak_bytes;
  if (const auto failure = mca::guard({}, [&] { chain_.rank_has_exited(facts); })) failures_.fail(*failure);
}

// ---- The end

bool HostHooks::need_ending() const {
  return chain_.awaits(hooks::job_ending) || !chain_.reports().empty() ||
         (chain_.awaits(hooks::job_starting) && directories().exists());
}

Duration HostHooks::time_to_end() const {
  if (!chain_.awaits(hooks::job_ending) && !is_ending()) return {};
  return registry().parameters().duration(parameter::hook_timeout) * registry().all<mca::JobHook>().size();
}

void HostHooks::end(Callback on_done) {
  on_ended_ = std::move(on_done);
  chain_.end(
      hooks::job_ending, [this](const Error& why) { late_failures_.push_back(why); }, [this] { remove_directories(); });
}

void HostHooks::abandon() {
  const bool was_ending = is_ending();
  chain_.abandon();
  if (was_ending) remove_directories();
}

/// The removal is offloaded, since a job may have left a million files there.
void HostHooks::remove_directories() {
  const Scratch all = directories();
  if (!chain_.serves(hooks::job_starting | hooks::job_ending) || !all.exists()) return on_ended_();
  const auto remove = [all] {
    all.remove();
    if (all.exists()) throw Error(concat("cannot remove all of ", all.files));
    return Bytes();
  };
  removal_ = offload({remove, all.files, registry().parameters().duration(parameter::hook_timeout)},
                     [this](const Result<Bytes>& result) {
                       if (!result.ok()) job_.warn(concat("host ", job_.host, ": ", result.error().what()));
                       on_ended_();
                     });
}

}  // namespace muster::daemon
