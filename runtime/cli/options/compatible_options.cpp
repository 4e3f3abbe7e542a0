#include <array>

#include "framework/mca/foreign.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/options/option_parts.hpp"
#include "runtime/parsing/binding_cycle.hpp"
#include "runtime/parsing/map_words.hpp"

namespace muster::cli {

namespace {

void export_list(std::vector<std::string>& exports, const OptionUse& use) {
  for (const auto& name : split(use.value, ',')) exports.push_back(checked_export(name));
  use.line.job.forward_environment = false;
}

void forbid_oversubscribing(const OptionUse& use) {
  use.program.placement.oversubscribe = false;
  set_parameter(use, "rmaps_base_oversubscribe", "false");
}

void map_by_pattern(const OptionUse& use, const std::string& count_and_object) {
  use.program.placement.map_by = concat(parsing::map_word::pattern.text, ':', count_and_object);
}

void accept_only(const OptionUse& /*use*/) {}

constexpr std::array others_options{
    Option{"pernode", "", for_a_job, "The same as -N 1",
           [](const OptionUse& use) { use.program.placement.per_host = 1; }},
    Option{"npersocket", "N", for_a_job, "The same as --map-by ppr:N:package",
           [](const OptionUse& use) { map_by_pattern(use, concat(count_in(use), ":package")); }},
    Option{"ppr", "N:OBJECT", for_a_job, "The same as --map-by ppr:N:OBJECT",
           [](const OptionUse& use) { map_by_pattern(use, use.value); }},
    Option{"rr", "", for_a_job, "The same as --ppn 1",
           [](const OptionUse& use) {
             use.program.placement.per_host = 1;
             use.program.placement.per_host_wraps = true;
           }},
    Option{"bynode", "", for_a_job, "The same as --map-by node",
           [](const OptionUse& use) { use.program.placement.map_by = "node"; }},
    Option{"byslot", "", for_a_job, "The same as --map-by slot",
           [](const OptionUse& use) { use.program.placement.map_by = "slot"; }},
    Option{"bycore", "", for_a_job, "The same as --map-by core",
           [](const OptionUse& use) { use.program.placement.map_by = "core"; }},
    Option{"bind-to-core", "", for_a_job, "The same as --bind-to core",
           [](const OptionUse& use) { use.program.placement.bind_to = "core"; }},
    Option{"bind-to-socket", "", for_a_job, "The same as --bind-to package",
           [](const OptionUse& use) { use.program.placement.bind_to = "package"; }},
    Option{"binding", "POLICY", for_a_job, "--bind-to as Hydra means it, in any dialect",
           [](const OptionUse& use) {
             parsing::parse_cycle(use.value, {});
             use.program.placement.bind_to = use.value;
             use.program.placement.binds_in_cycle = true;
           }},
    Option{"nooversubscribe", "", for_a_job, "Take back --oversubscribe and rmaps_base_oversubscribe",
           forbid_oversubscribing},
    Option{"env", "NAME VALUE", for_a_job, "The same as -x NAME=VALUE",
           [](const OptionUse& use) { use.program.exports.push_back(assignment_in(use)); }},
    Option{"set-env", "NAME=VALUE", for_a_job, "The same as -x",
           [](const OptionUse& use) { use.program.exports.push_back(checked_export(use.value)); }},
    Option{"envlist", "NAME,...", for_a_job, "The same as --env-none with -x for each name",
           [](const OptionUse& use) { export_list(use.program.exports, use); }},
    Option{"genvlist", "NAME,...", for_a_job, "The same, for all programs",
           [](const OptionUse& use) { export_list(use.line.exports, use); }},
    Option{"genvall envall", "", for_a_job, "Forward the environment, as is the default",
           [](const OptionUse& use) { use.line.job.forward_environment = true; }},
    Option{"output", "WORD,...", for_a_job,
           "Any of tag, rank, timestamp, merge-stderr-to-stdout, dir=DIR and file=NAME; :raw, :nocopy and :nojobid may "
           "follow",
           [](const OptionUse& use) { choose_output(use.line, use.value); }},
    Option{"outfile-pattern outfile", "PATTERN", for_a_job,
           "Write standard output to files so named, with %r for the rank and %h for the host",
           [](const OptionUse& use) { use.line.style.files[0] = checked_pattern(use.value, {}); }},
    Option{"errfile-pattern errfile", "PATTERN", for_a_job, "The same for standard error",
           [](const OptionUse& use) { use.line.style.files[1] = checked_pattern(use.value, {}); }},
    Option{"prepend-pattern", "PATTERN", for_a_job, "Start each line so",
           [](const OptionUse& use) { use.line.style.prefix = checked_pattern(use.value, Duration()); }},
    Option{"runtime-options rtos", "WORD,...", for_a_job,
           "Any of error-nonzero-status=false, recoverable, timeout=SECONDS and donotlaunch",
           [](const OptionUse& use) { choose_runtime_options(use.line, use.value); }},
    Option{"display-allocation display-devel-allocation display-devel-map display-diffable-map print-rank-map", "",
           for_a_job, "The same as --display-map", [](const OptionUse& use) { use.line.show_map = true; }},
    Option{"display", "map|bind|allocation", for_a_job, "The same as --display-map",
           [](const OptionUse& use) { choose_display(use.line, use.value); }},
    Option{"pmixmca gpmixmca", "NAME VALUE", for_a_job, "Give the ranks PMIX_MCA_NAME",
           [](const OptionUse& use) { use.line.exports.push_back("PMIX_MCA_" + assignment_in(use)); }},
    Option{"launcher bootstrap", "ssh|rsh|slurm|sge|lsf|pbs", for_launches, "The same as --mca plm NAME",
           [](const OptionUse& use) {
             // The launcher's agent goes first, so that an agent that is named anywhere on the line wins.
             auto& options = use.line.parameters.options;
             for (auto& setting : mca::settings_of_launcher(use.value))
               options.insert(setting.name == "plm" ? options.end() : options.begin(), std::move(setting));
           }},
    Option{"launcher-exec bootstrap-exec r rsh", "FILE", for_launches, "The same as --mca plm_ssh_agent FILE",
           [](const OptionUse& use) { set_parameter(use, "plm_ssh_agent", use.value); }},
    Option{"bootstrap-exec-args launcher-exec-args", "WORDS", for_launches, "The same as --mca plm_ssh_args WORDS",
           [](const OptionUse& use) { set_parameter(use, "plm_ssh_args", use.value); }},
    Option{"iface", "NAME", for_launches, "The same as --mca transport_tcp_if_include NAME",
           [](const OptionUse& use) { set_parameter(use, "transport_tcp_if_include", use.value); }},
    Option{"get-stack-traces", "", for_all_jobs,
           "The same as --mca runtime_stacks_on_timeout true, which is the default",
           [](const OptionUse& use) { set_parameter(use, "runtime_stacks_on_timeout", "true"); }},
    Option{"v verbose debug-daemons", "", for_launches, "The same as --mca plm_base_verbose 10",
           [](const OptionUse& use) { set_parameter(use, "plm_base_verbose", "10"); }},
    Option{
        "allow-run-as-root noprefix no-app-prefix q quiet no-ready-msg no-aggregate-help silent-abort show-progress "
        "leave-session-attached report-state-on-timeout disable-recovery do-not-resolve hetero-nodes hybrid-hosts novm "
        "use-regexp fwd-mpirun-port enable-instant-on-support disable-hostname-propagation pmi-port disable-x",
        "", for_launches | in_file_line, "Accepted; Muster has no need of them", accept_only},
    Option{"demux topolib personality", "NAME", for_launches | in_file_line, "Accepted likewise", accept_only},
};

}  // namespace

std::span<const Option> compatible_options() { return others_options; }

}  // namespace muster::cli
