// Host lists, hostfiles and rankfiles.
#include "framework/hosts/host_identity.hpp"
#include "framework/hosts/host_list.hpp"
#include "framework/hosts/named_hosts.hpp"
#include "framework/hosts/rankfile.hpp"
#include "framework/toolbox/host_pattern.hpp"
#include "test/sim/seed.hpp"

namespace muster::test::placing_tests {
namespace {

/// "user@name#port:slots/max", with ~ for a count that is no limit.
std::string summary(const NamedHosts& named) {
  auto hosts = merge_hosts(named.listed, ThisHost("here.example"));
  exclude_hosts(hosts, named.excluded, ThisHost("here.example"));
  std::vector<std::string> parts;
  parts.reserve(hosts.size());
  for (const Host& host : hosts) {
    parts.push_back(concat(host.user, host.user.empty() ? "" : "@", host.name,
                           host.port > 0 ? concat('#', host.port) : "", host.slots_are_limit ? ':' : '~', host.slots,
                           host.max_slots > 0 ? concat('/', host.max_slots) : ""));
  }
  return join(parts, " ");
}

std::string from_option(const std::string& value) { return summary(parse_host_options({value})); }
std::string from_file(std::string_view text) { return summary(parse_hostfiles({{"f", decode_lines(text, "f")}})); }

TEST(hosts_option_takes_counts_ranges_users_and_ipv6) {
  CHECK_EQUAL(from_option("b:2, a,me@c:*,b:3,a,"), "b:5 a~2 me@c~0");
  CHECK_EQUAL(from_option("n[08-10,7]:2,^n09"), "n08:2 n10:2 n7:2");
  CHECK_EQUAL(from_option("r[1-2]n[9-10].x"), "r1n9.x~1 r1n10.x~1 r2n9.x~1 r2n10.x~1");
  CHECK_EQUAL(from_option("fd00::1,[fd00::2]:4,me@[fe80::1%eth0]"), "fd00::1~1 fd00::2:4 me@fe80::1%eth0~1");
}

TEST(hosts_are_one_only_where_that_is_certain) {
  CHECK_EQUAL(from_option("localhost,here,127.0.0.1,::1,HERE.example"), "localhost~5");
  CHECK_EQUAL(from_option("a,a.example,here.other,10.0.0.1"), "a~1 a.example~1 here.other~1 10.0.0.1~1");
  CHECK_EQUAL(from_file("gate port=2201\ngate port=2202\ngate port=2201"), "gate#2201~2 gate#2202~0");
}

TEST(hosts_file_takes_both_dialects) {
  CHECK_EQUAL(from_file("a\nb:4 ifhn=b-ib # Hydra\nc\tSLOTS = 2 Max-Slots=3 // three\n/* d\ne */ f count_max=5"),
              "a~0 b:4 c:2/3 f:5/5");
  CHECK_EQUAL(from_file("a cpu=1\r\nb port=22 user_name=me\r\na slots=2\r\nrank 7=c slot=0\r\n^d\r\nd"),
              "a:3 me@b#22~0 c~1");
  using namespace std::string_view_literals;
  CHECK_EQUAL(from_file("\xff\xfe"
                        "a\0:\0"
                        "2\0\r\0\n\0"sv),
              "a:2");
  CHECK_EQUAL(from_file("\xef\xbb\xbf"
                        "a:2"),
              "a:2");
}

TEST(hosts_mistakes_name_the_line_and_what_was_expected) {
  for (const char* line : {"a slots=",
                           "a slots=-1",
                           "a slots=2x",
                           "a:1 slots=2",
                           "a slots=4 max_slots=2",
                           "a 4",
                           "a cores=2",
                           "a port=70000",
                           "slots=2",
                           "-oProxyCommand=x",
                           "a;b",
                           "$(x)",
                           "-me@a",
                           "n[3-1]",
                           "n[1-",
                           "n[]",
                           "n1]",
                           "a:1:2",
                           "a,,b",
                           "/* a",
                           "you@ok",
                           "a slots=99999999999"}) {
    const Error error = ERROR_OF(from_file(concat("me@ok\n", line)));
    CHECK_CONTAINS(error.what(), "f:2: expected ");
    CHECK_EQUAL(error.status(), status::usage);
  }
  CHECK_EQUAL(ERROR_OF(from_file("a solts=2")).remedy(), "did you mean 'slots'?");
}

TEST(hosts_past_the_limit_are_refused_before_they_are_expanded) {
  for (const char* list : {"n[0-18446744073709551615]", "a[1-9999]b[1-9999]c[1-9999]", "a[1-600000],b[1-600000]"})
    CHECK_CONTAINS(ERROR_OF(from_option(list)).what(), "the limit of 1000000 hosts");
  CHECK_EQUAL(HostPattern("r[1-1000]n[001-999,0]").size(), max_hosts);
}

TEST(hosts_rankfile_mistakes_name_the_line) {
  for (const char* line : {"rank 0=b slot=1", "rank 2=a slot=1", "rank 1=a", "rank 1=a slot=", "rank x=a slot=1", "a",
                           "rank 1=a,b slot=1", "rank 1=a slot=2-1", "rank 1=a slot=0:", "rank 1=a slot=1 user=me"}) {
    const auto lines = decode_lines(concat("rank 0=a slot=0\n", line), "f");
    CHECK_EQUAL(ERROR_OF(parse_rankfile(lines, "f", ThisHost("here"))).place(), "f:2");
  }
}

TEST(hosts_list_keeps_a_numbered_run_in_the_room_of_one_name) {
  HostList list;
  for (const std::string& name : HostPattern("node[0000-9999].rack7").expand()) list.push_back(name);
  CHECK(encode(list).size() < 25);
  for (const char* name : {"n9", "n10", "login"}) list.push_back(name);
  CHECK_EQUAL(list.to_string(), "node[0000-9999].rack7,n[9-10],login");
}

TEST(hosts_list_gives_back_names_of_any_shape) {
  sim::for_seeds(300, [](std::uint64_t seed) {
    sim::Chance chance(seed);
    const auto piece = [&chance] {
      const std::vector<std::string> pieces{"", "n", "0", "9", "-", "[1]", std::string(300, '9'), chance.bytes(2)};
      return pieces[chance.below(pieces.size())];
    };
    std::vector<std::string> names;
    for (std::uint32_t run = chance.below(8); run > 0; --run) {
      const std::string prefix = piece() + piece();
      const std::string suffix = piece();
      const std::uint32_t width = chance.below(4);
      for (std::uint32_t number = chance.below(110); !chance.one_in(6);
           number += chance.one_in(5) ? chance.below(3) : 1)
        names.push_back(concat(prefix, zero_padded(number, width), suffix));
      names.push_back(prefix);
    }
    HostList list;
    for (const std::string& name : names) list.push_back(name);
    const auto copy = decode<HostList>(encode(list));
    CHECK_EQUAL(copy.size(), names.size());
    for (std::uint32_t index = 0; index < names.size(); ++index) CHECK_EQUAL(copy[index], names[index]);
  });
}

}  // namespace
}  // namespace muster::test::placing_tests
