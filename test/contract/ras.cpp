// What the head relies on in every ras component.
#include <muster/codec.hpp>
#include <muster/ras.hpp>
#include <set>

#include "test/contract/subject.hpp"

namespace muster::contract {
namespace {

TEST(ras_names_each_host_once_with_slots_that_make_sense, "It names each host once.") {
  Subject<Ras> ras;
  const auto hosts = ras->allocate({});
  CHECK_RULE("It finds at least one host, even if the user names none.", !hosts.empty());
  std::set<std::string> names;
  for (const auto& host : hosts) {
    CHECK_RULE("A name is not empty, does not start with '-', and holds no blank or comma.",
               !host.name.empty() && host.name[0] != '-' && host.name.find_first_of(" \t\r\n,") == std::string::npos);
    CHECK(names.insert(host.name).second);
    CHECK_RULE("Slots that are a limit are more than 0.", host.slots > 0 || !host.slots_are_limit);
    CHECK_RULE("max_slots is 0, or at least as large as slots.", host.max_slots == 0 || host.max_slots >= host.slots);
  }
}

TEST(ras_gives_the_same_allocation_each_time,
     "It gives the same allocation each time, also from another object of the component.") {
  Subject<Ras> ras;
  const Bytes first = encode(ras->allocate({}));
  CHECK(encode(ras->allocate({})) == first);
  CHECK(encode(Subject<Ras>()->allocate({})) == first);
}

TEST(ras_keeps_a_host_of_its_own_that_the_user_names,
     "A host of its allocation stays in it, once, when the user names that host.") {
  Subject<Ras> ras;
  const auto hosts = ras->allocate({});
  CHECK_RULE("It finds at least one host, even if the user names none.", !hosts.empty());
  CHECK_EQUAL(std::ranges::count(ras->allocate({{hosts.back().name}}), hosts.back().name, &Host::name), 1);
}

}  // namespace
}  // namespace muster::contract
