// What the head relies on in every ras component.
#include <muster/codec.hpp>
#include <muster/ras.hpp>
#include <set>

#include "test/contract/subject.hpp"

namespace muster::contract {
namespace {

TEST(ras_names_each_host_once_with_slots_that_make_sense) {
  Subject<Ras> ras;
  const auto hosts = ras->allocate({});
  CHECK(!hosts.empty());
  std::set<std::string> names;
  for (const auto& host : hosts) {
    CHECK(!host.name.empty() && host.name[0] != '-' && host.name.find_first_of(" \t\r\n,") == std::string::npos);
    CHECK(names.insert(host.name).second);
    CHECK(host.slots > 0 || !host.slots_are_limit);
    CHECK(host.max_slots == 0 || host.max_slots >= host.slots);
  }
}

TEST(ras_gives_the_same_allocation_each_time) {
  Subject<Ras> ras;
  const Bytes first = encode(ras->allocate({}));
  CHECK(encode(ras->allocate({})) == first);
  CHECK(encode(Subject<Ras>()->allocate({})) == first);
}

TEST(ras_keeps_a_host_of_its_own_that_the_user_names) {
  Subject<Ras> ras;
  const auto hosts = ras->allocate({});
  CHECK(!hosts.empty());
  CHECK_EQUAL(std::ranges::count(ras->allocate({{hosts.back().name}}), hosts.back().name, &Host::name), 1);
}

}  // namespace
}  // namespace muster::contract
