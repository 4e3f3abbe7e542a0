// From command lines to ranks on hosts and CPUs.
#include <map>
#include <set>

#include "framework/hardware/topology.hpp"
#include "framework/hosts/rankfile.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/output/drawing.hpp"
#include "test/sim/seed.hpp"
#include "test/unit/placing.hpp"

namespace muster::test::placing_tests {

/// test/data/placement.tsv.
const char* recorded_placements();

namespace {

TEST(placement_holds_every_recorded_row) {
  std::size_t rows = 0;
  for (const std::string& row : split(recorded_placements(), '\n')) {
    if (row.empty() || row.starts_with('#') || row.starts_with("topology")) continue;
    const auto cells = split(row, '\t');
    const std::string line = concat("-H ", cells.at(1), ' ', cells.at(2));
    ++rows;
    if (cells.at(3) == "refused") {
      CHECK_CONTAINS(refusal_of(line, cells[0]), "; ");
      continue;
    }
    std::vector<std::string> ranks;
    for (const std::string& rank : split(placed(line, cells[0]), ' ')) ranks.push_back(concat(ranks.size(), '=', rank));
    CHECK_EQUAL(concat(line, ": ", join(ranks, " ")), concat(line, ": ", cells[3]));
  }
  CHECK(rows > 90);
}

TEST(placement_is_right_where_prrte_is_not) {
  CHECK_EQUAL(hosts_placed("-H a:4,b:4,c:4 -n 14 --oversubscribe"), "aaaaaabbbbcccc");
  CHECK_EQUAL(hosts_placed("-H a:2,b:4,c:1 -n 7 --map-by node"), "abcabbb");
  CHECK_EQUAL(hosts_placed("-H a:2,b:2 -n 3 --map-by round_robin"), "aab");
  CHECK_EQUAL(placed("-H a:16 -n 3 --map-by ppr:2:package"), "a:0-15 a:0-15 a:16-31");
  CHECK_CONTAINS(refusal_of("-n 1 --map-by slot:PE=0"), "for PE, but found '0'");
  CHECK_EQUAL(placed("-H a:4 -n 3 --bind-to hwthread"), "a:0 a:1 a:2");
  CHECK_EQUAL(placed("-H a:4 -n 2 --map-by core:PE=2"), "a:0-3 a:4-7");
  CHECK_EQUAL(placed("-H a:4 -n 2 --map-by core --bind-to package"), "a:0-15 a:0-15");
  CHECK_EQUAL(placed("-H a:16,b:16 -n 3 --map-by slot:PE=8"), "a:0-15 a:16-31 b:0-15");
}

TEST(placement_treats_only_given_counts_as_limits) {
  const TextInMemory bare("a\nb\n");
  const TextInMemory capped("a slots=1 max_slots=2\nb slots=1\n");
  CHECK_EQUAL(hosts_placed("-n 3", "core:2 pu:1"), "hereherehere");
  CHECK_EQUAL(hosts_placed("", "core:2 pu:2"), "herehere");
  CHECK_EQUAL(hosts_placed("-H a,b,a"), "aab");
  CHECK_EQUAL(hosts_placed("-H a,b,c -n 8"), "aaabbbcc");
  CHECK_EQUAL(hosts_placed("-H a:2,b -n 5"), "aabbb");
  CHECK_EQUAL(hosts_placed("-H a,b -N 3"), "aaabbb");
  CHECK_EQUAL(hosts_placed("-f " + bare.path(), "core:3 pu:2"), "aaabbb");
  CHECK_EQUAL(hosts_placed("--use-hwthread-cpus -f " + bare.path(), "core:1 pu:2"), "aabb");
  CHECK_EQUAL(hosts_placed("-n 8 -f " + bare.path(), "core:3 pu:1"), "aaaabbbb");
  CHECK_EQUAL(hosts_placed("--map-by slot:PE=2 -f " + bare.path(), "core:4 pu:1"), "aabb");
  CHECK_EQUAL(hosts_placed("-n 6 --oversubscribe -f " + capped.path()), "aabbbb");
  CHECK_EQUAL(hosts_placed("-H a:4,b:4 -n 12 --oversubscribe"), "aaaaaabbbbbb");
  CHECK_EQUAL(hosts_placed("-H a:4,b:4,c:4 -n 14 --map-by slot:OVERSUBSCRIBE"), "aaaaabbbbbcccc");
  CHECK_CONTAINS(refusal_of("-N 3 --oversubscribe -f " + capped.path()),
                 "a would get 3 ranks, but has at most 2 slots");
}

TEST(placement_keeps_the_order_of_hosts_around_this_one) {
  CHECK_EQUAL(hosts_placed("-H a,localhost,b -n 6 --map-by node"), "alocalhostbalocalhostb");
  CHECK_EQUAL(hosts_placed("-H here:1,a:1,localhost:1"), "hereherea");
  CHECK_EQUAL(hosts_placed("-H here:2,a:2 --map-by :NOLOCAL"), "aa");
  CHECK_EQUAL(hosts_placed("-H here:2,a:2 -N 1 --nolocal"), "a");
  CHECK_CONTAINS(refusal_of("-n 1 --nolocal"), "NOLOCAL");
}

TEST(placement_picks_from_a_hostfile_by_host) {
  const TextInMemory file("a slots=2\nb slots=2\nc slots=2\n");
  CHECK_EQUAL(hosts_placed("-H c:2,a -f " + file.path()), "cca");
  CHECK_EQUAL(hosts_placed("-H ^b -f " + file.path()), "aacc");
  CHECK_EQUAL(hosts_placed("-H +n1 -n 2 -f " + file.path()), "bb");
  CHECK_CONTAINS(refusal_of("-H b -n 3 -f " + file.path()), file.path() + ":2");
  CHECK_CONTAINS(refusal_of("-H d -f " + file.path()), "d is not in the hostfile");
}

TEST(placement_gives_each_program_its_own_options) {
  CHECK_EQUAL(hosts_placed("-H a:2 : -H b:1 : -H a:1"), "aaba");
  CHECK_EQUAL(hosts_placed("-H a,b -n 1 --map-by node : -n 3"), "abab");
  CHECK_EQUAL(hosts_placed("-H a,b -N 2 -n 3 : -n 1"), "aabb");
  CHECK_EQUAL(placed("-H a:8 -n 1 --bind-to core : -n 2 --map-by slot:PE=2"), "a:0-1 a:2-5 a:8-11");
  CHECK_EQUAL(placed("-H a:8 -n 1 --map-by package : -n 1"), "a:0-15 a:16-31");
  CHECK_EQUAL(placed("-H a:8 -n 1 : -n 1 --bind-to core"), "a:none a:2-3");
  CHECK_CONTAINS(refusal_of("-H a:2 : --map-by node"), "give each program its own -n");

  Placing placing;
  placing.start("-H a:8");
  const auto placement = placing.place("-n 1 : -n 2 --map-by slot:PE=3");
  CHECK(placement.program_sizes == std::vector<std::uint32_t>{1, 2});
  CHECK(placement.cpus_per_rank == std::vector<std::uint32_t>{0, 3});
}

TEST(placement_keeps_to_a_list_of_cpus) {
  CHECK_EQUAL(placed("--cpu-list 5,1-2"), "here:10-11 here:2-3 here:4-5");
  CHECK_EQUAL(placed("-n 2 --map-by pe-list=3,1:ordered --use-hwthread-cpus"), "here:3 here:1");
  CHECK_EQUAL(placed("-n 2 --cpu-list 7,8 --map-by package --bind-to package"), "here:14-15 here:16-17");
  CHECK_EQUAL(placed("-n 3 --cpu-list 0,2 --bind-to none"), "here:0-1,4-5 here:0-1,4-5 here:0-1,4-5");
  CHECK_CONTAINS(refusal_of("-n 3 --cpu-list 0,2"), "here has 2 cores (from --cpu-list)");
  CHECK_CONTAINS(refusal_of("--cpu-list 16"), "names core 16, but the host allows 16 cores");
}

TEST(placement_drops_only_a_binding_that_nobody_asked_for) {
  const char* small = "pack:1 core:2 pu:1";
  CHECK_EQUAL(placed("-n 3 --map-by core", small), "here:none here:none here:none");
  CHECK_EQUAL(placed("-H a:1 -n 2 --map-by core:OVERSUBSCRIBE", small), "a:none a:none");
  CHECK_EQUAL(placed("-H a,b -n 4 --map-by core", small), "a:0 a:1 b:0 b:1");
  CHECK_EQUAL(placed("-n 1 --bind-to l3cache:if-supported", small), "here:none");
  CHECK_CONTAINS(refusal_of("-n 3 --bind-to core --oversubscribe", small), "--bind-to core:overload-allowed");
  CHECK_CONTAINS(refusal_of("-n 1 --bind-to l3cache", small), "here: the host has no l3cache");
}

TEST(placement_serves_unlike_hosts) {
  Placing placing;
  placing.start("-H a,b");
  placing.pool.set_topology(IdSet::of(1), parsing::read_topology(placing.registry, "pack:1 core:1 pu:2"));
  placing.pool.set_topology(IdSet::of(2), parsing::read_topology(placing.registry, "pack:2 core:2 pu:1"));
  CHECK_EQUAL(placing.show(placing.place("-n 4 --map-by core")), "a:0-1 b:0 b:1 b:2");
  CHECK_EQUAL(placing.show(placing.place("--map-by ppr:1:package")), "a:0-1 b:0-1 b:2-3");
  CHECK_EQUAL(placing.show(placing.place("-N 1 --map-by package")), "a:0-1 b:0-1");
}

TEST(placement_follows_rankfiles_and_sequences) {
  const TextInMemory ranks("rank 1=b slot=1:0-1 # two cores\nrank 0=a slot=3\nRANK 2 = a SLOT=S1;0\n");
  const TextInMemory mixed("rank 0=a slot=0\nrank 1=+n1 slot=0\n");
  CHECK_CONTAINS(refusal_of("--rankfile " + mixed.path()), ":2: +n1 is not among");
  const TextInMemory relative("rank 0=+n1 slot=0:*\n");
  const TextInMemory beyond("rank 0=a slot=0\nrank 1=a slot=1:8\n");
  const TextInMemory sequence("b\na slots=4\nb\n");
  CHECK_EQUAL(placed("--rankfile " + ranks.path()), "a:6-7 b:16-19 a:0-1,16-31");
  CHECK_EQUAL(placed("-n 1 --map-by rankfile:HWTCPUS:file=" + ranks.path() + " : -n 1"), "a:3 b:16-17");
  CHECK_EQUAL(placed("-H a,b --rankfile " + relative.path()), "b:0-15");
  CHECK_CONTAINS(refusal_of("-n 4 --rankfile " + ranks.path()), "has lines for 3");
  CHECK_CONTAINS(refusal_of("-H a:2 --rankfile " + ranks.path()), ranks.path() + ":1: b is not among");
  CHECK_CONTAINS(refusal_of("--rankfile " + beyond.path()), ":2: expected a core from 0 to 7 on package 1 of a");
  CHECK_EQUAL(hosts_placed("--map-by seq -f " + sequence.path()), "bab");
  CHECK_EQUAL(placed("--bind-to core -n 1 --map-by seq:file=" + sequence.path() + " : -n 2"), "b:0-1 a:0-1 b:2-3");
  CHECK_CONTAINS(refusal_of("--map-by seq"), "needs a list of hosts");
}

TEST(placement_refusals_give_numbers_origins_and_a_way_out) {
  CHECK_EQUAL(refusal_of("-H a:4,b:4 -n 9"),
              "the job needs 9 ranks, but its hosts have 8 slots: a has 4 slots (from --host), b has 4 slots (from "
              "--host); ask for fewer ranks, give the hosts more slots, or add --oversubscribe");
  CHECK_CONTAINS(refusal_of("-H a:16 -n 5 --map-by slot:PE=4"),
                 "5 ranks with 4 cores each (PE=4), but there is room for 4");
  CHECK_CONTAINS(refusal_of("-H a:4,b:4 -N 5"), "a would get 5 ranks, but has 4 slots (from --host)");
  CHECK_CONTAINS(refusal_of("-H a:64 --map-by ppr:9:package"),
                 "a: package 0 would get 9 ranks with 1 core each, but has 8");
  CHECK_CONTAINS(refusal_of("-n 4000000000"), "at most 16777216 ranks");
  CHECK_CONTAINS(refusal_of("-H a:16777216,b:16777216"), "past the limit");
}

TEST(placement_reads_policies_as_mpirun_users_write_them) {
  CHECK_EQUAL(placed("-n 2 --map-by SOCK:pe=2,hwt"), "here:0-1 here:16-17");
  CHECK_CONTAINS(refusal_of("--map-by pakage"), "did you mean 'package'?");
  CHECK_CONTAINS(refusal_of("--map-by n"), "--map-by: expected one of");
  CHECK_CONTAINS(refusal_of("--map-by corex"), "--map-by: expected one of");
  CHECK_CONTAINS(refusal_of("--map-by ppr:2"), "expected ppr:N:OBJECT");
  CHECK_CONTAINS(refusal_of("--map-by core:span=2"), "expected no value");
  CHECK_CONTAINS(refusal_of("--bind-to core:overlord"), "--bind-to: expected one of");
  CHECK_EQUAL(placed("-n 3 --map-by socket --rank-by core"), "here:0-15 here:0-15 here:16-31");
  CHECK_CONTAINS(refusal_of("--rank-by host"), "--rank-by: expected one of slot, node, fill, span");
  CHECK_CONTAINS(refusal_of("--map-by core --rank-by numa"), "ranks by numa only what is mapped by it");
  CHECK_CONTAINS(refusal_of("-N 2 --map-by ppr:1:core"), "cannot both be followed");
}

TEST(placement_takes_defaults_from_parameters) {
  const TextInMemory file("a slots=1\nb slots=1\n");
  Placing placing({{"orte_default_hostfile", file.path()}, {"rmaps_base_oversubscribe", "1"}});
  placing.start("-n 4");
  CHECK_EQUAL(placing.show(placing.place("-n 4")), "a:* a:* b:* b:*");
}

TEST(placement_filters_a_schedulers_allocation) {
  const TextInMemory nodes("a\na\nb\nb\nc\n");
  Placing placing;
  placing.services.environment.overlay({{"PBS_JOBID=1", "PBS_ENVIRONMENT=PBS_BATCH", "PBS_NODEFILE=" + nodes.path()}});
  CHECK_CONTAINS(ERROR_OF(placing.start("-H d")).what(), "d is not among the hosts that this job can use (a,b,c)");
  placing.start("-H c,b");
  CHECK_EQUAL(placing.show(placing.place("-H c,b")), "c:* b:*");
  CHECK_EQUAL(placing.show(placing.place("-H c,b -n 3")), "c:* b:* b:*");
  CHECK_CONTAINS(ERROR_OF(placing.place("-H b:3")).what(), "b has 2 slots (from the pbs allocation)");
}

TEST(placement_is_drawn_with_like_hosts_folded) {
  Placing placing;
  placing.start("-H n[1-3]:4", "pack:2 core:2 pu:2");
  CHECK_EQUAL(cli::draw(placing.plan("-n 7 -N 3 --map-by hwthread")),
              "7 ranks on 3 hosts\n\n"
              "n1: ranks 0-2\n"
              "  package 0  core    0    1\n"
              "             rank [0/1][2/.]\n"
              "  package 1  core    2    3\n"
              "             rank [  .][  .]\n"
              "  and alike on 1 host, n2\n"
              "    n2: 3-5\n\n"
              "n3: rank 6\n"
              "  package 0  core    0    1\n"
              "             rank [6/.][  .]\n"
              "  package 1  core    2    3\n"
              "             rank [  .][  .]\n");
}

TEST(placement_is_drawn_in_the_order_of_the_list_of_hosts) {
  Placing placing;
  placing.start("-H n[1-2]:1,here:1,n[3-8]:1", "core:1 pu:1");
  CHECK_EQUAL(cli::draw(placing.plan("--bind-to core")),
              "9 ranks on 9 hosts\n\n"
              "n1: rank 0\n"
              "  package 0  core  0\n"
              "             rank [0]\n"
              "  and alike on 8 hosts, n2,here,n[3-8]\n"
              "    n2: 1\n    here: 2\n    n3: 3\n    n4: 4\n    n5: 5\n    ...\n    n8: 8\n");
}

TEST(placement_has_a_plan_that_does_not_grow_with_a_regular_job) {
  Placing placing;
  placing.start("-H n[0001-1000]:128", "pack:2 numa:4 core:16 pu:2");
  const std::size_t of_one_rank = encode(placing.plan("-n 1 --map-by core")).size();
  for (const char* options : {"--map-by core", "--map-by node", "--map-by numa:SPAN"})
    CHECK(encode(placing.plan(options)).size() < of_one_rank + 100);
}

TEST(placement_of_a_regular_job_is_small_at_any_size) {
  Placing placing;
  placing.start("-H n[001-100]:128,here:128,n[101-200]:128", "pack:2 numa:4 core:16 pu:2");
  for (const char* options : {"", "-n 25001", "--map-by node", "-n 25001 --map-by node", "--map-by core",
                              "--map-by ppr:4:numa:PE=4", "--map-by numa:SPAN", "--map-by hwthread --rank-by node",
                              "-n 20011 --map-by numa --bind-to core --rank-by slot"}) {
    const std::size_t bytes = encode(placing.place(options).map).size();
    if (bytes > 100) throw Failure{concat("'", options, "' takes ", bytes, " bytes")};
  }
}

/// A topology, hosts and options, all at random.
struct RandomJob {
  explicit RandomJob(sim::Chance& chance) {
    const auto pick = [&chance](std::vector<const char*> words) { return words[chance.below(words.size())]; };
    topology = concat("pack:", 1 + chance.below(3), " numa:", 1 + chance.below(2), " l3:", 1 + chance.below(2),
                      " core:", 1 + chance.below(3), " pu:", 1 + chance.below(3));
    for (std::uint32_t host = 1 + chance.below(4); host > 0; --host) {
      all_slots += slots[concat('n', host)] = 1 + chance.below(12);
      hosts += concat(" -H n", host, ':', slots[concat('n', host)]);
    }
    count = 1 + chance.below(1 + chance.below(all_slots + 2));
    oversubscribe = chance.one_in(4);
    cpus_each = chance.one_in(3) ? 1 + chance.below(3) : 0;
    options =
        concat("-n ", count, " --map-by ",
               pick({"slot", "node", "core", "l3cache", "numa", "package", "numa:SPAN", "ppr:2:package"}),
               oversubscribe ? ":OVERSUBSCRIBE" : "", cpus_each > 0 ? concat(":PE=", cpus_each) : "",
               " --bind-to core ", pick({"", "--rank-by slot", "--rank-by node", "--rank-by fill", "--rank-by span"}));
  }

  std::string topology;
  std::string hosts;
  std::string options;
  std::map<std::string, std::uint32_t> slots;
  std::uint32_t all_slots = 0;
  std::uint32_t count = 0;
  std::uint32_t cpus_each = 0;
  bool oversubscribe = false;
};

/// What all the running jobs have on each host. No slot limit may be passed, and no core shared.
struct Ledger {
  void enter(const RandomJob& job, const std::vector<std::string>& ranks, std::uint32_t threads_a_core) {
    CHECK_EQUAL(ranks.size(), job.count);
    for (const std::string& rank : ranks) {
      const auto parts = split(rank, ':');
      CHECK(++used[parts.at(0)] <= job.slots.at(parts[0]) || job.oversubscribe);
      const auto threads = parse_cpu_list(parts.at(1));
      CHECK_EQUAL(threads.size(), std::max(job.cpus_each, 1U) * threads_a_core);
      for (const auto thread : threads) CHECK(taken[parts[0]].insert(thread).second);
    }
  }

  std::map<std::string, std::uint32_t> used;
  std::map<std::string, std::set<std::uint32_t>> taken;
};

TEST(placement_never_passes_a_limit_or_shares_a_core) {
  sim::for_seeds(400, [](std::uint64_t seed) {
    sim::Chance chance(seed);
    const RandomJob job(chance);
    Placing placing;
    placing.start(job.hosts, job.topology);
    const auto topology = decode_topology(parsing::read_topology(placing.registry, job.topology));
    std::uint32_t room = 0;
    for (const auto& [host, slots] : job.slots)
      room += std::min<std::uint32_t>(slots, topology.at(Level::core).size() / std::max(job.cpus_each, 1U));
    try {
      placing.place(job.options);
    } catch (const Error& error) {
      // Only ppr, and objects that PE does not divide, can leave room unused.
      CHECK_EQUAL(error.status(), status::usage);
      CHECK(job.count > room || job.cpus_each > 1 || job.options.find("ppr") != std::string::npos);
      return;
    }
    // Copies of the job run side by side until one has to wait.
    Ledger ledger;
    std::vector<placement::Placement> running;
    while (auto placement = placing.try_place(job.options).placement) {
      ledger.enter(job, placing.ranks_of(*placement), topology.at(Level::core)[0].size());
      placing.pool.hold(running.emplace_back(std::move(*placement)));
    }
    for (const auto& placement : running) placing.pool.release(placement);
    CHECK_EQUAL(placing.pool.free_slots(), job.all_slots);
    CHECK_EQUAL(placing.show(placing.place(job.options)), placing.show(running.at(0)));
  });
}

}  // namespace
}  // namespace muster::test::placing_tests
