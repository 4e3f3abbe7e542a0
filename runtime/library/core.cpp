#include "runtime/library/core.hpp"

#include "framework/hardware/system_cores.hpp"
#include "runtime/parameters/library.hpp"

namespace muster::library {

namespace {

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

std::uint32_t threads_for(const Parameters& parameters) {
  const auto wanted = static_cast<std::uint32_t>(parameters.integer(thread_count));
  return wanted > 0 ? wanted : allowed_cpus().size();
}

}  // namespace

Core::Core(mca::Registry& registry, Directory& directory, Bytes key, std::function<void(bool)> turn)
    : driver(registry.services().loop, std::move(turn), registry.parameters().duration(spin_time)),
      peers(registry, directory, std::move(key), handlers()),
      collectives(registry, driver, peers, directory),
      channels(driver, peers, directory, registry.parameters().integer(send_limit)),
      roll_call(peers, directory),
      pool(driver.loop(), directory.rank(), registry.services().host_name, threads_for(registry.parameters()),
           [this](auto outputs) { route(std::move(outputs)); }),
      worker(peers, pool),
      services_{driver,
                peers,
                directory,
                pool,
                registry.services().print,
                registry.parameters().duration(answer_timeout),
                {},
                [this](ExecutionId id) { dispatchers_.erase(id); }} {}

Core::~Core() {
  channels.close();
  for (const auto& [id, dispatcher] : dispatchers_) dispatcher->cancel();
  worker.close();
  peers.close();
  pool.stop();
  while (!dispatchers_.empty()) dispatchers_.begin()->second->finish();
}

Peers::Handlers Core::handlers() {
  return {.on_message = [this](Rank from, Message message,
                               Buffer payload) { route(from, std::move(message), std::move(payload)); },
          .on_data = [this](Rank from, Tag tag, Buffer data) { channels.arrive(from, tag, std::move(data)); },
          .on_gone =
              [this](Rank rank, const Error& why) {
                channels.peer_gone(rank, why);
                collectives.peer_gone(rank, why);
              },
          .on_lost = [this](Rank rank, const Error& /*why*/) { peer_lost(rank); }};
}

std::shared_ptr<Promise> Core::execute(std::unique_ptr<detail::Work> work, std::uint32_t count, Schedule schedule) {
  auto dispatcher = std::make_shared<Dispatcher>(services_, ++last_execution_, std::move(work), count, schedule);
  dispatchers_.emplace(last_execution_, dispatcher);
  dispatcher->begin();
  return dispatcher;
}

void Core::begin_leaving() {
  channels.close();
  for (const auto& [id, dispatcher] : dispatchers_) dispatcher->cancel();
  peers.say_goodbye();
  roll_call.enter(true);
}

void Core::route(Rank from, Message message, Buffer payload) {
  std::visit(
      Overloaded{[](const auto& /*taken by the peers*/) {}, [&](Credit credit) { channels.credit(from, credit); },
                 [&](const CollectiveStep& step) { collectives.arrive(step, std::move(payload)); },
                 [&](Idle idle) { roll_call.arrive(from, idle); }, [&](RoundOver over) { roll_call.arrive(over); },
                 [&](const OpenExecution& opening) { worker.arrive(from, opening, payload); },
                 [&](AssignFragments& assignment) { worker.arrive(from, std::move(assignment)); },
                 [&](CloseExecution closing) { worker.arrive(from, closing); },
                 [&](Report& report) { route(from, std::move(report), payload); }},
      message);
}

void Core::route(Rank from, Report report, const Buffer& payload) {
  if (std::holds_alternative<Accepted>(report.news)) --services_.unanswered[from];
  if (const auto dispatcher = dispatchers_.find(report.execution); dispatcher != dispatchers_.end())
    dispatcher->second->arrive(from, std::move(report), payload);
}

void Core::route(std::vector<ThreadPool::Output> outputs) {
  for (ThreadPool::Output& output : outputs) {
    if (output.execution->client == services_.directory.rank()) {
      const ExecutionId id = output.execution->id;
      dispatchers_.at(id)->arrive(std::move(output));
    } else {
      worker.report(std::move(output));
    }
  }
  worker.flush();
}

void Core::peer_lost(Rank rank) {
  worker.peer_lost(rank);
  for (const auto& [id, dispatcher] : dispatchers_) dispatcher->peer_lost(rank);
  roll_call.update();
}

}  // namespace muster::library
