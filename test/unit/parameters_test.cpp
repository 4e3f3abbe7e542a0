// Values, the file syntax, the sources, and the checks.
#include <array>

#include "framework/mca/parameter_file.hpp"
#include "framework/mca/values.hpp"
#include "test/support/check.hpp"
#include "test/support/sandbox.hpp"
#include "test/support/temporary_folder.hpp"

namespace muster::test {
namespace {

using namespace std::chrono_literals;

TEST(values_of_integers_are_read_whole_or_refused) {
  CHECK_EQUAL(mca::parse_integer(" +12 "), 12);
  CHECK_EQUAL(mca::parse_integer("-3"), -3);
  CHECK_EQUAL(mca::parse_integer("010"), 10);
  CHECK_EQUAL(mca::parse_integer("0x1F"), 31);
  for (const char* bad : {"", "12abc", "1.5", "1e3", "1 2", "+-1", "0x", "0x-1", "1k", "9223372036854775808"})
    CHECK_EQUAL(ERROR_OF(mca::parse_integer(bad)).status(), status::usage);
}

TEST(values_of_sizes_and_durations_have_units) {
  for (const char* text : {"65536", "64k", "64K", "64 KB", "64KiB", "0.0625m"})
    CHECK_EQUAL(mca::parse_size(text), 65536);
  CHECK_EQUAL(mca::parse_size("1.5G"), 3LL << 29);
  CHECK_EQUAL(mca::parse_size("2T"), 2LL << 40);
  for (const char* bad : {"", "k", ".", "-1", "1.2.3", "12abc", "1,5G", "9000000T"})
    CHECK_EQUAL(ERROR_OF(mca::parse_size(bad)).status(), status::usage);

  for (const char* text : {"90", "90s", "1.5m", "1.5 min", "90000ms", "0.025h"})
    CHECK(mca::parse_duration(text) == 90s);
  CHECK(mca::parse_duration(".1") == 100ms);
  CHECK(mca::parse_duration("0.0000001") == 1us);
  for (const char* bad : {"", "s", "-1", "1m30s", "1:30", "inf", "nan", "99999999999d"})
    CHECK_EQUAL(ERROR_OF(mca::parse_duration(bad)).status(), status::usage);
}

TEST(values_of_booleans_take_every_usual_spelling) {
  for (const char* text : {"1", "2", "true", "T", "Yes", "on", "enabled"}) CHECK(mca::parse_boolean(text));
  for (const char* text : {"0", "00", "FALSE", "n", "off", "disable"}) CHECK(!mca::parse_boolean(text));
  CHECK_EQUAL(ERROR_OF(mca::parse_boolean("ture")).remedy(), "did you mean 'true'?");
  CHECK_EQUAL(ERROR_OF(mca::parse_boolean("")).status(), status::usage);
}

TEST(values_of_selections_include_or_exclude) {
  CHECK(mca::Selection::parse("").includes("a"));
  CHECK(mca::Selection::parse("a, b").includes("b"));
  CHECK(!mca::Selection::parse("a,b").includes("c"));
  CHECK(!mca::Selection::parse("^a,b").includes("b"));
  CHECK(mca::Selection::parse("^a,b").includes("c"));
  CHECK_CONTAINS(ERROR_OF(mca::Selection::parse("a,^b")).remedy(), "'^a,b'");
  for (const char* bad : {"^", "^a,^b", "a^", "a,,b", "a,"})
    CHECK_EQUAL(ERROR_OF(mca::Selection::parse(bad)).status(), status::usage);
}

std::string entries_of(BytesView text) {
  const auto file = mca::ParameterFile::parse(decode_lines(text, "f"), "f");
  std::string shown;
  for (const auto& entry : file.parameters) shown += concat(entry.name, '<', entry.value, '>');
  for (const auto& entry : file.exports) shown += concat("x<", entry.name, '>');
  return shown;
}

TEST(parameter_files_take_all_three_forms_of_line) {
  CHECK_EQUAL(entries_of("# c\n\n // c\n\ta\t=\t1 2\t# c\nb=\nc = # c"), "a<1 2>b<>c<>");
  CHECK_EQUAL(entries_of("--mca a 1 -mca b 'x y' -x A -x \"B=1 2\" # c"), "a<1>b<x y>x<A>x<B=1 2>");
}

TEST(parameter_files_drop_only_the_quotes_around_a_whole_value) {
  CHECK_EQUAL(entries_of(R"(a = " x # \"y\" " # c)"), R"(a< x # "y" >)");
  CHECK_EQUAL(entries_of(R"(a='x # y')"), "a<x # y>");
  CHECK_EQUAL(entries_of(R"(a = ssh -o "P=x #y" # c)"), R"(a<ssh -o "P=x #y">)");
  CHECK_EQUAL(entries_of(R"(a = "/my bin/ssh" -F "x")"), R"(a<"/my bin/ssh" -F "x">)");
  CHECK_EQUAL(entries_of("a = it's#1 # isn't"), "a<it's#1>");
}

TEST(parameter_files_name_the_line_that_is_wrong) {
  for (const char* bad : {"word", "= 1", "a b = 1", "a = 'open", "--mca a", "--mca a 1 2", "-x", "-x =1", "-np 2"}) {
    const Error error = ERROR_OF(entries_of(concat("ok = 1\r\n\r\n", bad)));
    CHECK_EQUAL(error.place(), "f:3");
    CHECK_EQUAL(error.status(), status::usage);
  }
}

constexpr Parameter depth{.name = "runtime_depth",
                          .type = Parameter::Type::integer,
                          .default_value = "1",
                          .help = "",
                          .maximum = 99,
                          .synonyms = "orte_depth",
                          .deprecated_synonyms = "runtime_old_depth"};

/// An installation and a home of their own.
struct Site {
  mca::Settings gather() const { return mca::Settings::gather(arguments, environment, installation); }

  std::string depth_in_force() const {
    const auto settings = gather();
    const auto* setting = settings.find("", depth);
    return setting != nullptr ? concat(setting->value, " from ", setting->origin()) : "default";
  }

  /// The warnings.
  std::string check() const {
    Sandbox box;
    mca::Registry(box.services, box.catalog, gather()).check(std::array{depth});
    return box.printed;
  }

  TemporaryFolder folder;
  Installation installation{.configuration = folder.path()};
  Environment environment{{"HOME=" + folder.path()}};
  mca::Arguments arguments;
};

TEST(settings_of_each_source_beat_those_before_it_whichever_synonym_they_use) {
  Site site;
  CHECK_EQUAL(site.depth_in_force(), "default");
  auto path = site.folder.write("muster-mca-params.conf", "runtime_depth = 0\nruntime_depth = 2");
  CHECK_EQUAL(site.depth_in_force(), concat("2 from system file (", path, ":2)"));
  path = site.folder.write(".muster/mca-params.conf", "orte_depth = 3");
  CHECK_EQUAL(site.depth_in_force(), concat("3 from user file (", path, ":1)"));
  path = site.folder.write("first", "--mca runtime_depth 4");
  site.arguments.tune_files = {concat(path, ',', site.folder.write("second", "runtime_depth = 0"))};
  CHECK_EQUAL(site.depth_in_force(), concat("4 from tune file (", path, ":1)"));
  site.environment.set("OMPI_MCA_orte_depth", "5");
  CHECK_EQUAL(site.depth_in_force(), "5 from environment (OMPI_MCA_orte_depth)");
  site.environment.entries.insert(site.environment.entries.begin(), "MUSTER_MCA_runtime_depth=6");
  CHECK_EQUAL(site.depth_in_force(), "6 from environment (MUSTER_MCA_runtime_depth)");
  site.arguments.options = {{"runtime_depth", "0"}, {"orte_depth", "7"}};
  CHECK_EQUAL(site.depth_in_force(), "7 from command line");
  CHECK_EQUAL(site.check(), "");
  path = site.folder.write("muster-mca-params-override.conf", "runtime_depth = 8");
  CHECK_EQUAL(site.depth_in_force(), concat("8 from override file (", path, ":1)"));
  CHECK_CONTAINS(site.check(), concat("--mca orte_depth: ignored, since ", path, ":1 overrides it"));
}

TEST(settings_of_the_user_travel_and_meet_each_hosts_own_files) {
  Site head;
  head.folder.write("muster-mca-params.conf", "runtime_a = head");
  head.folder.write("muster-mca-params-override.conf", "runtime_b = head");
  head.arguments.options = {{"runtime_depth", "5"}, {"btl", "self"}};
  const auto sent = head.gather().for_daemons();
  CHECK_EQUAL(sent.size(), 1U);

  const Site host;
  host.folder.write("muster-mca-params.conf", "runtime_depth = 2");
  CHECK_EQUAL(mca::Settings::received(sent, host.installation).find("", depth)->value, "5");
  host.folder.write("muster-mca-params-override.conf", "runtime_depth = 9");
  CHECK_EQUAL(mca::Settings::received(sent, host.installation).find("", depth)->value, "9");
}

TEST(settings_for_mpi_and_exports_reach_the_ranks) {
  Site site;
  site.environment.overlay({{"OMPI_MCA_pml=ucx", "OMPI_MCA_plm=rsh", "OMPI_MCA_plm_x=1", "A1=a", "A2=b", "C=c"}});
  site.arguments.tune_files = {site.folder.write("tune", "pml = ob1\nbtl = tcp\n-x A* -x B=1=2 -x C -x UNSET")};
  site.arguments.options = {{"btl", "self"}, {"grpcomm", "ring"}};
  CHECK_EQUAL(join(site.gather().for_ranks().entries, " "), "A1=a A2=b B=1=2 C=c OMPI_MCA_pml=ucx OMPI_MCA_btl=self");
  CHECK_EQUAL(site.check(),
              concat("muster: warning: ", site.arguments.tune_files[0], ":3: -x names 'UNSET', which is not set\n"));
}

Error refusal_of(const std::string& name, const std::string& value) {
  Site site;
  site.arguments.options = {{name, value}};
  Error error = ERROR_OF(site.check());
  CHECK_EQUAL(error.status(), status::usage);
  return error;
}

TEST(checking_refuses_a_wrong_command_line_with_the_nearest_spelling) {
  CHECK_EQUAL(refusal_of("runtime_dpeth", "1").remedy(), "did you mean 'runtime_depth'?");
  CHECK_EQUAL(refusal_of("grpcomm_ring_priorty", "1").remedy(), "did you mean 'grpcomm_ring_priority'?");
  CHECK_EQUAL(refusal_of("grpcomm", "rcd,rign").remedy(), "did you mean 'ring'?");
  CHECK_EQUAL(refusal_of("runtime_depth", "100").remedy(), "give 0 to 99");
  CHECK_CONTAINS(refusal_of("muster_later", "1").what(), "unknown parameter");
  CHECK_CONTAINS(refusal_of("grpcomm", "ring,^rcd").what(), "misplaced ^");
  CHECK_CONTAINS(refusal_of("mca_base_verbose_x", "1").what(), "unknown parameter");
  CHECK_CONTAINS(refusal_of("a=b", "1").what(), "cannot be the name");
  CHECK_CONTAINS(refusal_of("odls_fork_priority", "12abc").what(), "--mca odls_fork_priority: '12abc' is not an");
}

TEST(checking_only_warns_of_an_unknown_name_elsewhere_but_refuses_a_bad_value) {
  Site site;
  site.environment.set("MUSTER_MCA_runtime_dept", "1");
  const auto path = site.folder.write(".muster/mca-params.conf", "\nodls_nothing = 1\nnonsense = 1");
  const auto warnings = site.check();
  CHECK_CONTAINS(warnings, "MUSTER_MCA_runtime_dept: unknown parameter, ignored; did you mean 'runtime_depth'?");
  CHECK_CONTAINS(warnings, path + ":2: odls_nothing: unknown parameter");
  CHECK_CONTAINS(warnings, path + ":3: nonsense: not a parameter of Muster's");
  site.folder.write(".muster/mca-params.conf", "runtime_depth = deep");
  CHECK_EQUAL(ERROR_OF(site.check()).place(), path + ":1: runtime_depth");
}

TEST(checking_lets_a_user_get_past_a_bad_value_in_the_system_file) {
  Site site;
  site.folder.write("muster-mca-params.conf", "runtime_depth = deep");
  CHECK_CONTAINS(ERROR_OF(site.check()).what(), "not an integer");
  site.arguments.options = {{"runtime_depth", "2"}};
  CHECK_CONTAINS(site.check(), "not an integer");
}

TEST(checking_warns_of_near_misses_and_old_names_but_not_of_mpis_parameters) {
  Site site;
  for (const char* name : {"pml", "btl_tcp_if_include", "pmix_base_async_modex", "mpi_yield_when_idle", "vendor_x"})
    site.arguments.options.push_back({name, "1"});
  CHECK_EQUAL(site.check(), "");
  site.arguments.options = {{"grpcom", "ring"}, {"trasnport_x", "1"}, {"runtime_old_depth", "3"}, {"grpcomm", "^rign"}};
  const auto warnings = site.check();
  CHECK_CONTAINS(warnings, "OMPI_MCA_grpcom; did you mean 'grpcomm'?");
  CHECK_CONTAINS(warnings, "did you mean 'transport_x'?");
  CHECK_CONTAINS(warnings, "deprecated; use runtime_depth");
  CHECK_CONTAINS(warnings, "no component 'rign' to exclude; did you mean 'ring'?");
  CHECK_EQUAL(site.depth_in_force(), "3 from command line");
}

TEST(parameters_come_in_their_types) {
  using enum Parameter::Type;
  Sandbox box({{"e", "FAST"}, {"l", "a, b"}, {"p", "~/x"}, {"bad", "soon"}});
  box.services.environment.set("HOME", "/home/me");
  const Parameters& values = box.registry.parameters();
  CHECK_EQUAL(values.string({.name = "e", .type = enumeration, .choices = "slow,fast"}), "fast");
  CHECK_EQUAL(join(values.list({"l", list}), "|"), "a|b");
  CHECK_EQUAL(values.string({"p", path}), "/home/me/x");
  CHECK_EQUAL(values.integer({"unset", size, "2k"}), 2048);
  CHECK(values.is_set({"l", list}) && !values.is_set({"unset", size}));
  CHECK_EQUAL(ERROR_OF(values.duration({"bad", duration})).place(), "--mca bad");
}

}  // namespace
}  // namespace muster::test
