#include "framework/collective/collectives.hpp"

#include <list>
#include <map>
#include <set>

#include "framework/collective/operation_queue.hpp"
#include "framework/collective/parameters.hpp"

namespace muster::collective {

class Collectives::Engine {
 public:
  Engine(mca::Registry& registry, std::function<Refusal(const std::string&)> ask)
      : registry_(registry),
        ask_(std::move(ask)),
        shared_{registry.services().loop, registry.log(Grpcomm::framework),
                [this](Done done, Outcome outcome) { complete(std::move(done), std::move(outcome)); },
                static_cast<std::size_t>(registry.parameters().integer(parked_limit))} {}

  void start(Membership membership, Collective kind, Member root, Buffer contribution, Done done) {
    const Choice wanted{kind, membership.size, root};
    if (membership.index >= wanted.size || root >= wanted.size) {
      const Member outsider = std::max(membership.index, root);
      return complete(std::move(done), usage_error(concat("a group of ", wanted.size, " has no member ", outsider)));
    }
    unknown_groups_.erase(membership.group);
    OperationQueue& own = queue_of(membership.group);
    own.start(
        std::move(membership), [&] { return choose(wanted); }, std::move(contribution), std::move(done));
  }

  void receive(BytesView header, Buffer payload) {
    try {
      Message message = Message::parse(header, std::move(payload));
      const std::uint64_t group = message.header.group;
      if (!queues_.contains(group)) {
        if (unknown_groups_.size() == most_unknown_groups) throw Error(concat("its group, ", group, ", is unknown"));
        unknown_groups_.insert(group);
      }
      queue_of(group).receive(std::move(message));
    } catch (const Error& why) {
      shared_.log.warn("dropped a collective's message: ", why.what());
    }
  }

  OperationQueue& queue_of(std::uint64_t group) { return queues_.try_emplace(group, shared_).first->second; }

 private:
  /// A group's messages may come before this member has started any operation in it. This bounds the number of such
  /// groups.
  static constexpr std::size_t most_unknown_groups = 4096;

  OperationQueue::Chosen choose(Choice choice) {
    auto [name, component] = registry_.select<Grpcomm>([&](const mca::Named<Grpcomm>& candidate) {
      const Refusal refusal = ask_ ? ask_(candidate.name) : std::nullopt;
      return refusal ? refusal : candidate.component->declines(choice.kind, choice.size);
    });
    choice.component = std::move(name);
    choice.variant = component->variant();
    if (shared_.log.shows(verbosity::choice))
      shared_.log.at(verbosity::choice, "allgather by ", choice.component, " for ", choice.purpose());
    return {std::move(choice), component};
  }

  void complete(Done done, Outcome outcome) {
    completed_.emplace_back(std::move(done), std::move(outcome));
    if (completed_.size() == 1) schedule_report();
  }

  /// Calls one handler a turn, and does nothing after the call, since a handler may destroy this object.
  void schedule_report() {
    report_ = shared_.loop.after({}, [this] {
      auto [done, outcome] = std::move(completed_.front());
      completed_.pop_front();
      if (!completed_.empty()) schedule_report();
      done(std::move(outcome));
    });
  }

  mca::Registry& registry_;
  std::function<Refusal(const std::string&)> ask_;
  SharedState shared_;
  std::map<std::uint64_t, OperationQueue> queues_;
  std::set<std::uint64_t> unknown_groups_;
  std::list<std::pair<Done, Outcome>> completed_;
  Handle report_;
};

Collectives::Collectives(mca::Registry& registry, std::function<Refusal(const std::string&)> ask)
    : engine_(std::make_unique<Engine>(registry, std::move(ask))) {}

Collectives::~Collectives() = default;

void Collectives::allgather(Membership membership, Buffer contribution, Done done) {
  engine_->start(std::move(membership), Collective::allgather, 0, std::move(contribution), std::move(done));
}

void Collectives::barrier(Membership membership, Done done) {
  engine_->start(std::move(membership), Collective::barrier, 0, {}, std::move(done));
}

void Collectives::broadcast(Membership membership, std::uint32_t root, Buffer data, Done done) {
  if (membership.index != root) data = {};
  engine_->start(std::move(membership), Collective::broadcast, root, std::move(data), std::move(done));
}

void Collectives::receive(BytesView header, Buffer payload) { engine_->receive(header, std::move(payload)); }

void Collectives::fail(std::uint64_t group, const Error& why) { engine_->queue_of(group).fail_from(0, why); }

void Collectives::lose(std::uint64_t group, std::uint32_t member, const Error& why) {
  engine_->queue_of(group).lose(member, why);
}

}  // namespace muster::collective
