#include <array>

#include "framework/mca/values.hpp"
#include "framework/toolbox/component_names.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/options/option_parts.hpp"
#include "runtime/job/process_set.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::cli {

namespace {

using enum Verb;

constexpr Places for_joining = in(start) | in(join);
constexpr Places for_resizing = in(grow) | in(drain);
constexpr Places for_inquiries = in(ps) | in(stacks) | in(signal) | in(kill);

constexpr Option common(Option option) {
  option.is_common = true;
  return option;
}

void set_named_parameter(const OptionUse& use) {
  auto items = split(use.second_value, ',');
  const bool is_translated = translate_open_mpi_names(use.value, items);
  set_parameter(use, use.value, is_translated ? muster::join(items, ",") : use.second_value);
}

constexpr std::array host_options{
    common(Option{"H host hosts", "HOST[:SLOTS],...", for_launches | for_resizing | in_file_line,
                  "The hosts to use; n[01-16] is a range",
                  [](const OptionUse& use) { use.program.placement.hosts.push_back(use.value); }}),
    common(Option{"f hostfile machinefile machine default-hostfile", "FILE", for_launches | for_resizing | in_file_line,
                  "Read the hosts from a file in Open MPI's or Hydra's form",
                  [](const OptionUse& use) { use.program.placement.hostfiles.push_back(use.value); }}),
    Option{"min-hosts", "N", in(start) | in(batch),
           "Go ahead without the hosts that fail, if N come up; a batch runs a lost host's jobs again",
           [](const OptionUse& use) { use.line.min_hosts = count_in(use); }},
};

constexpr std::array placement_options{
    common(Option{"n np c", "N", for_all_jobs, "The number of ranks; by default one a slot, but 1 in a batch",
                  [](const OptionUse& use) { use.program.placement.count = count_in(use); }}),
    common(Option{"N npernode", "N", for_all_jobs, "The number of ranks on each host",
                  [](const OptionUse& use) { use.program.placement.per_host = count_in(use); }}),
    Option{"ppn perhost grr", "N", for_all_jobs, "The same as -N, but a larger -n goes round the hosts again",
           [](const OptionUse& use) {
             use.program.placement.per_host = count_in(use);
             use.program.placement.per_host_wraps = true;
           }},
    common(Option{
        "map-by mapby", "slot|node|hwthread|core|l1cache|l2cache|l3cache|numa|package|gpu|seq|ppr:N:OBJECT",
        for_all_jobs,
        "How ranks are dealt out; :PE=N, :SPAN, :OVERSUBSCRIBE, :NOLOCAL and :HWTCPUS may follow. PRRTE's device= "
        "works too",
        [](const OptionUse& use) { use.program.placement.map_by = use.value; }}),
    Option{"rank-by rankby", "slot|node|fill|span", for_all_jobs, "How the placed ranks are numbered",
           [](const OptionUse& use) { use.program.placement.rank_by = use.value; }},
    common(Option{
        "bind-to bindto", "none|hwthread|core|l1cache|l2cache|l3cache|numa|package", for_all_jobs,
        "What each rank is bound to; :overload-allowed and :if-supported may follow. Hydra's core:2 and user:0,1 "
        "work too",
        [](const OptionUse& use) { use.program.placement.bind_to = use.value; }}),
    Option{"cpus-per-rank cpus-per-proc", "N", for_all_jobs, "Bind each rank to N cores",
           [](const OptionUse& use) { use.program.placement.cpus_per_rank = count_in(use); }},
    common(Option{"gpus-per-rank gpus-per-proc g", "N", for_all_jobs,
                  "Give each rank N GPUs and the cores beside them; without -n, fill the GPUs",
                  [](const OptionUse& use) {
                    // Hydra's AUTO leaves the GPUs to the ranks.
                    if (lower_case(use.value) != "auto")
                      use.program.placement.gpus_per_rank =
                          parse_in_range(use.value, 0, protocol::DeviceRequest::most_per_rank);
                  }}),
    Option{"cpu-list cpu-set", "LIST", for_a_job, "Use only these cores, such as 0-3,8",
           [](const OptionUse& use) { use.program.placement.cpu_list = use.value; }},
    Option{"rankfile rf", "FILE", for_a_job, "Read each rank's host and cores from a file",
           [](const OptionUse& use) { use.program.placement.rankfile = use.value; }},
    common(Option{"oversubscribe", "", for_all_jobs, "Allow more ranks than slots",
                  [](const OptionUse& use) { use.program.placement.oversubscribe = true; }}),
    Option{"nolocal skip-launch-node", "", for_all_jobs, "Place no rank on this host",
           [](const OptionUse& use) { use.program.placement.no_local = true; }},
    Option{"use-hwthread-cpus", "", for_all_jobs, "Count hardware threads, not cores, as CPUs",
           [](const OptionUse& use) { use.program.placement.hwthread_cpus = true; }},
    Option{"display-map report-bindings", "", for_a_job, "Draw the placement on standard error, then run",
           [](const OptionUse& use) { use.line.show_map = true; }},
    common(Option{"dry-run do-not-launch", "", in(run), "Print the placement and start no rank",
                  [](const OptionUse& use) { use.line.dry_run = true; }}),
    Option{"topology", "FILE", in(run),
           "With --dry-run: take this hwloc XML file or synthetic string for every host, and contact none",
           [](const OptionUse& use) { use.line.topology = use.value; }},
};

constexpr std::array environment_options{
    common(Option{"x", "NAME[=VALUE]", for_all_jobs, "Give this program's ranks a variable; PREFIX* names several",
                  [](const OptionUse& use) { use.program.exports.push_back(checked_export(use.value)); }}),
    Option{"genv", "NAME VALUE", for_all_jobs, "Give the ranks of all programs a variable",
           [](const OptionUse& use) { use.line.exports.push_back(assignment_in(use)); }},
    Option{"env-none envnone genvnone", "", for_all_jobs, "Forward only the variables that are named",
           [](const OptionUse& use) { use.line.job.forward_environment = false; }},
    Option{"wdir wd", "DIR", for_all_jobs | in(check), "The ranks' working directory; by default this one",
           [](const OptionUse& use) { use.program.directory = use.value; }},
    Option{"path", "DIR", for_all_jobs, "Put DIR first in the ranks' PATH, where the program is looked up",
           [](const OptionUse& use) { use.program.search_path = use.value; }},
    Option{"prefix", "DIR", for_all_jobs, "Put DIR/bin first in the ranks' PATH, and DIR/lib in their LD_LIBRARY_PATH",
           [](const OptionUse& use) { use.line.prefix = use.value; }},
};

constexpr std::array stream_options{
    Option{"stdin", "RANK|all|none", in(run), "Who gets standard input; by default rank 0",
           [](const OptionUse& use) { choose_input(use.line.job.streams, use.value); }},
    Option{"interactive", "", in(run), "Give the rank that has standard input a terminal, which gets Ctrl-C too",
           [](const OptionUse& use) { use.line.job.streams.interactive = true; }},
    common(Option{"tag-output", "", for_all_jobs, "Start each line with [JOB,RANK]<STREAM>:",
                  [](const OptionUse& use) { use.line.style.tag = OutputStyle::Tag::job_rank_and_stream; }}),
    Option{"l prepend-rank", "", for_all_jobs, "Start each line with [RANK]",
           [](const OptionUse& use) { use.line.style.tag = OutputStyle::Tag::rank; }},
    Option{"timestamp-output prepend-timestamp", "", for_all_jobs, "Start each line with the time, in UTC",
           [](const OptionUse& use) { use.line.style.timestamps = true; }},
    Option{"fold-output", "", in(run), "When the job has ended, print equal output once, under its hosts or ranks",
           [](const OptionUse& use) { use.line.style.holding = OutputStyle::Holding::folded; }},
    Option{"merge-stderr-to-stdout", "", for_all_jobs, "Send the ranks' standard error to standard output",
           [](const OptionUse& use) { use.line.job.streams.merge_error = true; }},
    Option{"output-filename output-directory", "DIR", for_all_jobs,
           "Also write DIR/JOB/rank.N/stdout and stderr; :nojobid and :nocopy may follow",
           [](const OptionUse& use) { choose_folder(use.line.style, use.value); }},
    Option{"line-buffered", "", for_all_jobs,
           "Give the ranks a pty wherever their output goes, so that a crash loses no line",
           [](const OptionUse& use) { use.line.job.streams.line_buffered = true; }},
    Option{"events", "FILE", in(run), "Write the job's events to a file as JSON lines; - is the same as --json",
           [](const OptionUse& use) { use.line.events = use.value; }},
    Option{"json", "", in(run), "Print JSON: the placement with --dry-run, or else events that carry the output",
           [](const OptionUse& use) { use.line.json = true; }},
};

constexpr std::array job_options{
    common(Option{"timeout", "SECONDS", for_all_jobs,
                  "End the job after this time, with status 124; 90s, 5m and 2h work too",
                  [](const OptionUse& use) { use.line.timeout = mca::parse_duration(use.value); }}),
    Option{"stall-timeout", "SECONDS", for_all_jobs,
           "End the job, with status 124, when for this time no rank has written output or computed",
           [](const OptionUse& use) { use.line.job.supervision.stall_timeout = mca::parse_duration(use.value); }},
    Option{"mem-per-rank", "SIZE", for_all_jobs,
           "Kill a rank that holds more memory, such as 512M or 4G; a queue holds that much for each",
           [](const OptionUse& use) { use.line.job.supervision.memory_per_rank = parse_memory(use.value); }},
    Option{"keep-going disable-auto-cleanup", "", for_all_jobs, "Let the other ranks run on when one fails",
           [](const OptionUse& use) { use.line.job.keep_going = true; }},
    Option{"with-ft", "ulfm|no", for_all_jobs,
           "As --keep-going, for ranks that recover from the loss of others: the status is the survivors'",
           [](const OptionUse& use) { use.line.job.fault_tolerant = parse_fault_tolerance(use.value); }},
    Option{"max-restarts", "N", for_all_jobs,
           "Start all ranks again, up to N times, when one fails or a host is lost; unused hosts are spares",
           [](const OptionUse& use) { use.line.job.max_restarts = parse_in_range(use.value, 0, 1'000'000); }},
    Option{"pset", "NAME", for_a_job, "Put this program's ranks into a process set, for MPI sessions",
           [](const OptionUse& use) { use.program.process_set = checked_process_set(use.value); }},
    Option{"spare-descendants", "", for_all_jobs, "Leave running the processes that the ranks leave behind",
           [](const OptionUse& use) { use.line.job.spare_descendants = true; }},
    Option{"app configfile", "FILE", for_a_job, "Read the programs from a file, one a line with its options",
           [](const OptionUse& use) { use.line.app_file = use.value; }},
    Option{"timing", "", in(run), "Show where the launch's time went",
           [](const OptionUse& use) { use.line.timing = true; }},
    Option{"usage", "", in(run), "At the end, show the ranks' CPU time and peak memory, and the rank that stands out",
           [](const OptionUse& use) { use.line.job.supervision.reports_usage = true; }},
};

constexpr std::array dvm_options{
    Option{"dvm", "DVM",
           in(run) | in(start) | in(stop) | for_inquiries | in(hosts) | in(wait) | in(logs) | in(batch) | for_resizing,
           "The name of the standing daemons; by default MUSTER_DVM",
           [](const OptionUse& use) { use.line.dvm = use.value; }},
    Option{"run", "PID", for_inquiries, "In place of a DVM: the `muster run` with this process id, whose job is job 1",
           [](const OptionUse& use) { use.line.run = static_cast<pid_t>(count_in(use)); }},
    Option{"foreground", "", in(start), "Stay until the DVM stops, as systemd and containers want",
           [](const OptionUse& use) { use.line.foreground = true; }},
    Option{"detach", "", in(run) | in(batch), "On a DVM: print an id and return; output goes to muster-DVM-ID.out",
           [](const OptionUse& use) { use.line.detach = true; }},
    Option{"after", "JOB,...", in(run), "On a DVM: start when these jobs or batches have succeeded",
           [](const OptionUse& use) {
             for (const std::string& job : split(use.value, ',')) use.line.after.insert(parse_id(job, "job"));
           }},
};

constexpr std::array batch_options{
    Option{"retries", "N", in(batch), "Run a job that fails up to N more times",
           [](const OptionUse& use) { use.line.batch.retries = parse_in_range(use.value, 0, 1'000'000); }},
    Option{"log", "FILE", in(batch), "Record each job's result as a line of JSON",
           [](const OptionUse& use) { use.line.batch.log = use.value; }},
    Option{"resume", "", in(batch), "Skip the jobs that have succeeded according to --log",
           [](const OptionUse& use) { use.line.batch.resume = true; }},
    Option{"results", "DIR", in(batch),
           "Write each job's output only to DIR/NAME/stdout and stderr; without a name, its line",
           [](const OptionUse& use) { use.line.batch.results = use.value; }},
    Option{"group", "", in(batch), "Print each job's output in one piece, when it has ended",
           [](const OptionUse& use) { use.line.style.holding = OutputStyle::Holding::grouped; }},
    Option{"j jobs", "N", in(batch), "Run no more than N jobs at once",
           [](const OptionUse& use) { use.line.batch.most_at_once = parse_in_range(use.value, 0, 1'000'000); }},
    Option{"halt", "N", in(batch), "Start no further job once N have failed",
           [](const OptionUse& use) { use.line.batch.halt = parse_halt(use.value); }},
    Option{"dry-run", "", in(batch), "Print the commands that would run",
           [](const OptionUse& use) { use.line.dry_run = true; }},
    Option{"shell", "", in(batch) | in_file_line, "Run the command through sh; a template's values stay text",
           [](const OptionUse& use) { use.line.batch.uses_shell = true; }},
    Option{"name", "NAME", in_file_line, "On a line: the job's name, for --after and --results",
           [](const OptionUse& use) { use.line.batch.name = use.value; }},
    Option{"after", "NAME,...", in_file_line, "On a line: run the job when these have succeeded",
           [](const OptionUse& use) {
             std::ranges::copy(split(use.value, ','), std::back_inserter(use.line.batch.after));
           }},
};

constexpr std::array joining_options{
    Option{"key-file", "FILE", in(start), "Admit the workers that have this key; a missing file is made",
           [](const OptionUse& use) { use.line.joining.key_file = use.value; }},
    Option{"key-file", "FILE", in(join), "The DVM's key",
           [](const OptionUse& use) { use.line.joining.key_file = use.value; }},
    Option{"workers", "N", in(start), "Be ready only when N workers have joined",
           [](const OptionUse& use) { use.line.joining.workers = count_in(use); }},
    Option{"head", "HOST[:PORT]", in(join), "The name or address of the head's host",
           [](const OptionUse& use) { use.line.joining.head = use.value; }},
    Option{"multicast", "GROUP[:PORT]", for_joining, "Meet on this IPv4 or IPv6 multicast group",
           [](const OptionUse& use) { use.line.joining.group = use.value; }},
    Option{"interface", "NAME", for_joining, "The network interface for --multicast; by default all",
           [](const OptionUse& use) { use.line.joining.interface = use.value; }},
    Option{"port", "N", for_joining, "The UDP port on which the head answers workers; by default 7477",
           [](const OptionUse& use) { use.line.joining.port = parse_port(use.value); }},
    Option{"slots", "N", in(join), "The slots that this host offers; by default one a core",
           [](const OptionUse& use) { use.line.joining.slots = count_in(use); }},
    Option{"timeout", "SECONDS", for_joining, "Give up, with status 124, if the other side has not come by then",
           [](const OptionUse& use) { use.line.timeout = mca::parse_duration(use.value); }},
};

constexpr std::array listing_options{
    Option{"a all", "", in(info), "Show all parameters, of every level",
           [](const OptionUse& use) { use.line.info.all = true; }},
    Option{"a all", "", in(ps), "Also list the jobs and batches that have finished",
           [](const OptionUse& use) { use.line.all = true; }},
    Option{"f follow", "", in(logs), "Go on printing until the job has ended",
           [](const OptionUse& use) { use.line.follow = true; }},
    Option{"param params", "FRAMEWORK COMPONENT", in(info), "Show these parameters; either word may be `all`",
           [](const OptionUse& use) {
             use.line.info.framework = use.value;
             use.line.info.component = use.second_value;
           }},
    Option{"level", "N", in(info), "Show parameters up to this level, from 1 to 9",
           [](const OptionUse& use) { use.line.info.level = static_cast<int>(parse_in_range(use.value, 1, 9)); }},
    Option{"parsable parseable", "", in(info), "Print ompi_info's line format",
           [](const OptionUse& use) { use.line.info.parsable = true; }},
    Option{"full", "", in(stacks), "Show all frames of all threads",
           [](const OptionUse& use) { use.line.full = true; }},
    Option{"json", "", in(info) | in(ps) | in(stacks) | in(hosts) | in(check), "Print JSON",
           [](const OptionUse& use) { use.line.json = true; }},
};

constexpr std::array project_options{
    Option{"language", "c|c++", in(new_plugin), "The project's language; a jobhook can be in C",
           [](const OptionUse& use) { use.line.language = use.value; }},
};

constexpr std::array general_options{
    Option{"mca gmca omca gomca prtemca", "PARAMETER VALUE", everywhere,
           "Set a parameter; one that is not Muster's reaches the ranks as OMPI_MCA_PARAMETER", set_named_parameter},
    Option{"tune", "FILE", everywhere, "Read parameters from files, separated by commas",
           [](const OptionUse& use) { use.line.parameters.tune_files.push_back(use.value); }},
    Option{"h help", "", everywhere & ~in_file_line, "Show the command's options",
           [](const OptionUse& use) { use.line.help = true; }},
    Option{"V version", "", everywhere & ~in_file_line, "Show the version",
           [](const OptionUse& use) { use.line.version = true; }},
};

}  // namespace

std::span<const OptionGroup> option_groups() {
  static const std::array all_groups{
      OptionGroup{"Hosts", host_options},
      OptionGroup{"Placement", placement_options},
      OptionGroup{"Environment", environment_options},
      OptionGroup{"Input and output", stream_options},
      OptionGroup{"Jobs", job_options},
      OptionGroup{"Standing daemons", dvm_options},
      OptionGroup{"Batches", batch_options},
      OptionGroup{"Joining", joining_options},
      OptionGroup{"Listings", listing_options},
      OptionGroup{"New components", project_options},
      OptionGroup{"As in other launchers", compatible_options()},
      OptionGroup{"General", general_options},
  };
  return all_groups;
}

bool has_name(std::string_view names, std::string_view name) {
  for (std::size_t start = 0; start < names.size();) {
    const auto end = std::min(names.find(' ', start), names.size());
    if (names.substr(start, end - start) == name) return true;
    start = end + 1;
  }
  return false;
}

const Option* find_option(std::string_view name, Places places) {
  for (const OptionGroup& group : option_groups()) {
    for (const Option& option : group.options) {
      if ((option.places & places) != 0 && has_name(option.names, name)) return &option;
    }
  }
  return nullptr;
}

std::string dashed(std::string_view name) { return concat(name.size() <= 2 ? "-" : "--", name); }

std::vector<std::string> option_names(Places places) {
  std::vector<std::string> names;
  for (const OptionGroup& group : option_groups()) {
    for (const Option& option : group.options) {
      if ((option.places & places) == 0) continue;
      for (const std::string& name : split(option.names, ' ')) names.push_back(dashed(name));
    }
  }
  return names;
}

}  // namespace muster::cli
