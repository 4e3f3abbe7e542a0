// The parameters of the runtime itself. Those that every framework and component has are declared by the MCA.
#pragma once

#include <array>
#include <muster/parameter.hpp>

#include "framework/collective/parameters.hpp"
#include "runtime/parameters/library.hpp"
#include "runtime/parameters/links.hpp"

namespace muster::parameter {

using enum Parameter::Type;

using link::host_timeout;

inline constexpr Parameter dialect{.name = "runtime_dialect",
                                   .type = enumeration,
                                   .default_value = "muster",
                                   .help = "Whose meaning a command line has where the launchers disagree",
                                   .level = 1,
                                   .choices = "muster,ompi4,ompi5,hydra"};

inline constexpr Parameter grace_period{.name = "runtime_grace_period",
                                        .type = duration,
                                        .default_value = "3",
                                        .help = "Time between SIGTERM and SIGKILL when a job is ended",
                                        .level = 2};

inline constexpr Parameter fan_out{.name = "runtime_fan_out",
                                   .type = integer,
                                   .default_value = "64",
                                   .help = "Most children that a daemon has in the tree",
                                   .minimum = 1,
                                   .maximum = 65536,
                                   .synonyms = "routed_radix"};

inline constexpr Parameter side_links{.name = "runtime_max_side_links",
                                      .type = integer,
                                      .default_value = "160",
                                      .help =
                                          "Most links that a daemon opens beside the tree; further traffic follows "
                                          "the tree",
                                      .level = 5,
                                      .maximum = 65536};

inline constexpr Parameter spawn_timeout{.name = "runtime_spawn_timeout",
                                         .type = duration,
                                         .default_value = "10",
                                         .help = "Time that a spawned job may wait for slots before the spawn fails",
                                         .level = 5};

inline constexpr Parameter stacks_on_timeout{
    .name = "runtime_stacks_on_timeout",
    .type = boolean,
    .default_value = "true",
    .help = "Show the ranks' stacks before --timeout or --stall-timeout ends a job",
    .level = 2};

inline constexpr Parameter stacks_sample_timeout{.name = "runtime_stacks_sample_timeout",
                                                 .type = duration,
                                                 .default_value = "5",
                                                 .help = "Time that a host may take to read its ranks' stacks",
                                                 .level = 2,
                                                 .minimum = 100'000};

inline constexpr Parameter cgroups{.name = "runtime_cgroups",
                                   .type = boolean,
                                   .default_value = "true",
                                   .help = "Let ranks have cgroups of their own where a cgroup v2 is delegated",
                                   .level = 5};

inline constexpr Parameter launch_timeout{.name = "plm_base_timeout",
                                          .type = duration,
                                          .default_value = "60",
                                          .help = "Time for a daemon to report after its launch began",
                                          .level = 2,
                                          .minimum = 100'000};

inline constexpr Parameter briefing_folder{
    .name = "plm_base_briefing_dir",
    .type = path,
    .default_value = "~",
    .help = "Shared folder through which the key goes if the launch agent has no input"};

inline constexpr Parameter oversubscribe{.name = "rmaps_base_oversubscribe",
                                         .type = boolean,
                                         .default_value = "false",
                                         .help = "Allow more ranks than slots, as --oversubscribe does",
                                         .level = 2};

inline constexpr Parameter mapping_policy{.name = "rmaps_base_mapping_policy",
                                          .type = string,
                                          .default_value = "",
                                          .help = "The default of --map-by",
                                          .level = 2,
                                          .synonyms = "rmaps_default_mapping_policy,mapby,map_by"};

inline constexpr Parameter ranking_policy{.name = "rmaps_base_ranking_policy",
                                          .type = string,
                                          .default_value = "",
                                          .help = "The default of --rank-by",
                                          .level = 2,
                                          .synonyms = "rmaps_default_ranking_policy,rankby,rank_by"};

inline constexpr Parameter binding_policy{
    .name = "rmaps_base_binding_policy",
    .type = string,
    .default_value = "",
    .help = "The default of --bind-to",
    .level = 2,
    .synonyms = "hwloc_base_binding_policy,hwloc_default_binding_policy,bindto,bind_to"};

inline constexpr Parameter default_hostfile{.name = "ras_base_default_hostfile",
                                            .type = path,
                                            .default_value = "",
                                            .help = "Hostfile for jobs that name no hosts and have no allocation",
                                            .level = 2,
                                            .synonyms = "orte_default_hostfile,prte_default_hostfile"};

inline constexpr Parameter required_hooks{.name = "jobhook_base_required",
                                          .type = list,
                                          .default_value = "",
                                          .help = "Hooks without which a job must not run, on any host",
                                          .level = 2};

inline constexpr Parameter hook_timeout{.name = "jobhook_base_timeout",
                                        .type = duration,
                                        .default_value = "300",
                                        .help = "Time that one hook may take to start or to end a job",
                                        .level = 2,
                                        .minimum = 100'000};

inline constexpr std::array all{
    oversubscribe,
    mapping_policy,
    ranking_policy,
    binding_policy,
    default_hostfile,
    dialect,
    host_timeout,
    grace_period,
    fan_out,
    side_links,
    spawn_timeout,
    stacks_on_timeout,
    stacks_sample_timeout,
    cgroups,
    launch_timeout,
    required_hooks,
    hook_timeout,
    briefing_folder,
    collective::parked_limit,
    link::fallback_delay,
    link::handshake_timeout,
    library::spin_time,
    library::send_limit,
    library::thread_count,
    library::answer_timeout,
};

}  // namespace muster::parameter
