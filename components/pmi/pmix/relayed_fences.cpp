#include "relayed_fences.hpp"

#include "group_wire.hpp"

namespace muster::pmix {

using Kind = PmixRequest::Kind;

class RelayedFences::HeldRequest final : public LocalFences::Waiter, public std::enable_shared_from_this<HeldRequest> {
 public:
  /// Only a request that is to go to libpmix has these.
  struct Details {
    FenceSignature signature;
    std::string group;
    Members members;
  };

  HeldRequest(RelayedFences& owner, Client& client, Tag tag, Kind kind, Buffer body, std::unique_ptr<Details> details)
      : owner_(owner),
        client_(client.weak_from_this()),
        tag_(tag),
        kind_(kind),
        body_(std::move(body)),
        details_(std::move(details)) {}

  void answer(const LocalFences::Outcome& outcome) override {
    const auto client = client_.lock();
    if (std::exchange(is_answered_, true) || !client) return;
    // Only libpmix can make a group.
    client->answer(tag_, outcome.ok() && kind_ == Kind::construct_group ? PMIX_ERR_UNREACH : status_of(outcome));
  }

  bool can_pass_on() const override { return !client_.expired(); }

  void pass_on(bool with_limit) override {
    const auto client = client_.lock();
    if (details_ && !with_limit) body_ = Buffer(without_limit(body_.view()));
    if (!details_) return client->forward(tag_, body_);
    if (details_->signature.who.size() > 1) return introduce_from(0);
    if (!client->awaits_interception()) return send();
    // libpmix may have the daemon's answer to the last fence of these ranks, but not have handled it, and would then
    // add this request to that fence. The ping gives it a turn first.
    owner_.server_.call(to_server::Ping{},
                        [self = shared_from_this()](const Result<Buffer>& /*pong*/) { self->send(); });
  }

 private:
  GroupWire wire_of(const Client& client) const { return {client.greeting().release, owner_.server_.release()}; }

  /// libpmix 6 holds a group's request for ever if it has not been told of each member's job.
  void introduce_from(std::size_t index) {
    const auto& who = details_->signature.who;
    if (index == who.size()) return send();
    auto go_on = [self = shared_from_this(), index](const Result<Buffer>& outcome) {
      if (outcome.ok()) return self->introduce_from(index + 1);
      // The job is gone, so the daemon will fail the fence.
      self->owner_.fences_.library_answered(self->details_->signature, *self);
    };
    owner_.server_.call(to_server::Introduce{who[index].job}, go_on);
  }

  void send() {
    const auto client = client_.lock();
    if (!client) return;
    Bytes request(body_.view());
    if (kind_ == Kind::construct_group) request = wire_of(*client).construct(request, client->greeting().name);
    if (kind_ == Kind::destruct_group) request = wire_of(*client).destruct(request, *details_->members);
    client->intercept(tag_, Buffer(std::move(request)), std::bind_front(&HeldRequest::conclude, shared_from_this()));
  }

  void conclude(const std::optional<Buffer>& reply) {
    owner_.on_new_data_();
    if (std::exchange(is_answered_, true)) return;
    if (const auto client = client_.lock(); client && reply)
      client->reply(tag_, kind_ == Kind::construct_group ? constructed(*client, *reply) : *reply);
    owner_.fences_.library_answered(details_->signature, *this);
  }

  Buffer constructed(const Client& client, const Buffer& reply) {
    if (client.is_success(reply)) {
      Group& group = owner_.groups_[details_->group];
      group.members = details_->members;
      group.users.insert(client.rank());
    }
    return Buffer(wire_of(client).constructed(reply.view(), *details_->members));
  }

  RelayedFences& owner_;
  std::weak_ptr<Client> client_;
  Tag tag_;
  Kind kind_;
  Buffer body_;
  std::unique_ptr<Details> details_;
  bool is_answered_ = false;
};

void RelayedFences::enter(Client& client, Tag tag, const PmixRequest& request, const Buffer& body) {
  const bool is_group = request.kind == Kind::construct_group || request.kind == Kind::destruct_group;
  const Members members = is_group ? members_for(request, client.rank()) : nullptr;
  if (is_group && !members) return client.answer(tag, PMIX_ERR_NOT_FOUND);
  auto who = participants_in(members ? *members : request.procs);
  // A group that does not list its members, or lists them in a way of libpmix's own, is left to libpmix.
  if (!who) return is_group ? client.forward(tag, body) : client.answer(tag, PMIX_ERR_BAD_PARAM);

  const FenceSignature signature{std::move(*who), is_group ? series_of_group(request.group) : ""};
  // From 4.2.4 on, libpmix holds a fence that names a group for ever. So such a fence bypasses libpmix, and carries no
  // data.
  const bool suits_library =
      server_.release().is_before(4, 2, 4) ||
      std::ranges::none_of(request.procs, [this](const Proc& one) { return groups_.contains(one.job); });
  const bool has_data =
      request.kind == Kind::construct_group || (request.collects_data && signature.who.size() == 1 && suits_library);
  const bool needs_library = is_group || has_data;
  auto details = needs_library ? std::make_unique<HeldRequest::Details>(signature, request.group, members) : nullptr;
  fences_.enter(signature,
                {.job = id_,
                 .ranks = IdSet::of(client.rank()),
                 .waiter = std::make_shared<HeldRequest>(*this, client, tag, request.kind, body, std::move(details)),
                 .data = has_data ? std::optional(Bytes()) : std::nullopt,
                 .limit = request.limit,
                 .state = needs_library ? LocalFences::Entry::State::for_library : LocalFences::Entry::State::ready});
}

/// Null for the destruct of a group that is not known here.
RelayedFences::Members RelayedFences::members_for(const PmixRequest& request, Rank rank) {
  if (request.kind == Kind::construct_group) return std::make_shared<const std::vector<Proc>>(request.procs);
  const auto group = groups_.find(request.group);
  if (group == groups_.end()) return nullptr;
  Members members = group->second.members;
  group->second.users.erase(rank);
  if (group->second.users.empty()) groups_.erase(group);
  return members;
}

/// Most releases of the client leave it to the server to put a group's members in the place of its name.
std::optional<std::vector<Participants>> RelayedFences::participants_in(const std::vector<Proc>& procs) const {
  if (procs.size() == 1 && procs[0].rank == PMIX_RANK_WILDCARD && procs[0].job == name_)
    return std::vector{Participants{id_}};
  std::vector<Proc> all;
  for (const Proc& proc : procs) {
    const auto group = groups_.find(proc.job);
    if (group == groups_.end()) {
      all.push_back(proc);
      continue;
    }
    std::vector<Proc> members = *group->second.members;
    std::ranges::sort(members);
    if (proc.rank == PMIX_RANK_WILDCARD) {
      std::ranges::move(members, std::back_inserter(all));
    } else {
      all.push_back(proc.rank < members.size() ? members[proc.rank] : proc);
    }
  }
  return participants(name_, all);
}

}  // namespace muster::pmix
