// The parsers of pmi/simple. The system tests bring real clients.
#include "components/pmi/simple/mapping.hpp"
#include "components/pmi/simple/spawn.hpp"
#include "test/support/check.hpp"

namespace muster::test::simple_pmi {
namespace {

using simple::SimpleRequest;

std::string mapping_of(const std::vector<std::uint32_t>& hosts) {
  return simple::process_mapping(hosts).value_or("none");
}

TEST(pmi1_maps_ranks_as_blocks) {
  CHECK_EQUAL(mapping_of({0}), "(vector,(0,1,1))");
  CHECK_EQUAL(mapping_of({0, 0, 1, 1, 2}), "(vector,(0,2,2),(2,1,1))");
  CHECK_EQUAL(mapping_of({0, 1, 0, 1, 0}), "(vector,(0,2,1),(0,2,1),(0,1,1))");
}

TEST(pmi1_maps_many_rounds_as_one_or_not_at_all) {
  std::vector<std::uint32_t> hosts;
  for (std::uint32_t rank = 0; rank < 1000; ++rank) hosts.push_back(rank % 3);
  CHECK_EQUAL(mapping_of(hosts), "(vector,(0,3,1))");
  hosts.back() = 3;
  CHECK_EQUAL(mapping_of(hosts), "none");
}

TEST(pmi1_takes_requests_only_when_whole) {
  std::string input = "cmd=put  key=k value=a=b c\nmcmd=spawn\nexecname=my program\n";
  const auto put = SimpleRequest::take(input);
  CHECK(put && put->command == "put" && put->text("key") == "k" && put->text("value") == "a=b c");
  CHECK(!SimpleRequest::take(input));

  input += "nprocs=2\ntotspawns=1\nspawnssofar=1\nargcnt=1\narg1=a b\npreput_num=1\npreput_key_0=k\npreput_val_0=v\n";
  input += "info_num=1\ninfo_key_0=wdir\ninfo_val_0=/tmp\nendcmd\n";
  const auto part = SimpleRequest::take(input);
  pmi_call::Spawn spawn;
  CHECK(part && simple::add_pmi1_part(spawn, *part));
  CHECK_EQUAL(join(spawn.programs.at(0).arguments, "|"), "my program|a b");
  CHECK_EQUAL(spawn.keys.at(0).at(0).value, "/tmp");
  CHECK_EQUAL(spawn.inheritance.at(0).value, "v");
  CHECK_EQUAL(input, "");
}

TEST(pmi2_takes_requests_only_when_whole_and_with_either_padding) {
  for (const std::string length : {"31    ", "    31"}) {
    const std::string whole = length + "cmd=kvs-put;key=;value=;;a=\n;;;";
    std::string input;
    for (const char letter : whole) {
      CHECK(!SimpleRequest::take(input));
      input += letter;
    }
    input += "cmd=init";
    const auto put = SimpleRequest::take(input);
    CHECK(put && put->version == 2 && put->command == "kvs-put" && put->text("key").empty());
    CHECK(put && put->text("value") == ";a=\n;");
    CHECK_EQUAL(input, "cmd=init");
  }
}

TEST(pmi2_gives_each_program_its_own_info_keys) {
  std::string input = simple::pmi2_message("spawn", {{"subcmd", "first"},
                                                     {"maxprocs", "1"},
                                                     {"argc", "0"},
                                                     {"subcmd", "second"},
                                                     {"maxprocs", "2"},
                                                     {"argc", "1"},
                                                     {"argv0", "x"},
                                                     {"infokeycount", "2"},
                                                     {"infokey0", "path"},
                                                     {"infoval0", "/opt"},
                                                     {"infokey1", "host"},
                                                     {"infoval1", "n2"}});
  const auto request = SimpleRequest::take(input);
  const auto spawn = simple::read_pmi2_spawn(request.value_or(SimpleRequest()));
  CHECK_EQUAL(join(spawn.programs.at(0).arguments, "|"), "first");
  CHECK_EQUAL(join(spawn.programs.at(1).arguments, "|"), "second|x");
  CHECK(spawn.keys.at(0).empty() && spawn.keys.at(1).size() == 2);
  CHECK_EQUAL(concat(spawn.keys[1][1].name, '=', spawn.keys[1][1].value), "host=n2");
}

}  // namespace
}  // namespace muster::test::simple_pmi
