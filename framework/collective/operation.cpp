#include "framework/collective/operation.hpp"

#include "framework/mca/guard.hpp"

namespace muster::collective {

Operation::Operation(Membership membership, std::uint64_t sequence, Choice choice, Buffer contribution)
    : membership_(std::move(membership)),
      sequence_(sequence),
      choice_(std::move(choice)),
      blocks_(membership_.size, membership_.index, std::move(contribution)) {}

void Operation::begin(Grpcomm& component) {
  mca::guarded({Grpcomm::framework, choice_.component}, [&] {
    switch (choice_.kind) {
      case Collective::allgather:
        return component.allgather(*this);
      case Collective::barrier:
        return component.barrier(*this);
      case Collective::broadcast:
        return component.broadcast(*this, choice_.root);
    }
  });
}

void Operation::send(Member to, std::uint32_t step, const IdSet& blocks) {
  check_partner(to, step);
  if (&blocks != &held() && (blocks & held()) != blocks)
    throw fault(concat("sends blocks ", blocks.to_string(), " but holds ", held().to_string()));
  const PackedBlocks& packed = blocks_.pack(blocks);
  post(to, Step{step, packed.members, packed.sole}, packed.payload);
}

void Operation::receive(Member from, std::uint32_t step, Callback then) {
  check_partner(from, step);
  if (!awaited_.emplace(Slot{from, step}, std::move(then)).second)
    throw fault(concat("waits twice for step ", step, " of member ", from));
  requests_.emplace_back(from, step);
}

void Operation::check_agreement(const Header& header) const {
  if (header.choice == choice_) return;
  const std::string theirs = header.choice.to_string();
  const std::string ours = choice_.to_string();
  throw Error(concat("the members of a group disagree: member ", header.sender, " is in ", theirs, ", and member ",
                     index(), " in ", theirs == ours ? "one with other parameters" : ours),
              "start collectives in the same order everywhere, and give all hosts the same grpcomm parameters");
}

void Operation::deliver(Message message) {
  auto& step = std::get<Step>(message.header.body);
  const auto entry = awaited_.extract({message.header.sender, step.number});
  blocks_.add({std::move(step.members), step.sole, std::move(message.payload)});
  if (entry.mapped()) mca::guarded({Grpcomm::framework, choice_.component}, entry.mapped());
}

void Operation::remind() {
  for (const auto& [slot, then] : awaited_) {
    if (reminded_.contains(slot.first)) continue;
    reminded_.insert(slot.first);
    post(slot.first, Waiting{}, {});
  }
}

std::vector<Buffer> Operation::take_result() {
  const bool from_root = choice_.kind == Collective::broadcast;
  if (from_root ? !held().contains(choice_.root) : held().size() != size())
    throw fault(concat("has ended with only blocks ", held().to_string()));
  auto contents = blocks_.take();
  if (from_root) return {contents.empty() ? Buffer() : contents[choice_.root]};
  return contents;
}

void Operation::check_partner(Member partner, std::uint32_t step) {
  if (partner >= size() || partner == index()) throw fault(concat("names ", partner, ", which is no other member"));
  if (!choice_.has_step(step)) throw fault(concat("names step ", step, ", which is not below twice the group's size"));
  partners_.insert(partner);
}

void Operation::post(Member to, decltype(Header::body) body, Buffer payload) {
  const Header header{membership_.group, sequence_, index(), choice_, std::move(body)};
  membership_.send(to, encode_header(header), std::move(payload));
}

Error Operation::fault(std::string_view what) const {
  return Error(concat("in ", choice_.to_string(), ", member ", index(), ' ', what),
               concat("mend the component, or leave it out with --mca grpcomm ^", choice_.component));
}

}  // namespace muster::collective
