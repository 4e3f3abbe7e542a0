#include <array>

#include "framework/mca/foreign.hpp"

namespace muster::mca {

namespace {

using enum Foreign::Treatment;

constexpr auto foreign_table = std::to_array<Foreign>({
    // Open MPI: hosts and placement
    {"orte_default_dash_host prte_default_dash_host", option, "--host %"},
    {"orte_rankfile rmaps_rank_file_path", option, "--rankfile %"},
    {"rmaps_base_pernode rmaps_ppr_pernode", option, "-N 1"},
    {"rmaps_base_n_pernode rmaps_ppr_n_pernode", option, "-N %"},
    {"rmaps_base_n_persocket rmaps_ppr_n_persocket", option, "--npersocket %"},
    {"rmaps_base_pattern rmaps_ppr_pattern", option, "--ppr %"},
    {"rmaps_base_schedule_policy", option, "--map-by %"},
    {"rmaps_base_bycore", option, "--map-by core"},
    {"rmaps_base_byslot", option, "--map-by slot"},
    {"rmaps_base_bynode", option, "--map-by node"},
    {"rmaps_base_cpus_per_proc rmaps_base_cpus_per_rank", option, "--cpus-per-rank %"},
    {"rmaps_base_no_schedule_local", option, "--nolocal"},
    {"hwloc_base_bind_to_core", option, "--bind-to core"},
    {"hwloc_base_bind_to_socket", option, "--bind-to package"},
    {"hwloc_base_cpu_list hwloc_base_cpu_set hwloc_base_slot_list hwloc_default_cpu_list", option, "--cpu-list %"},
    {"hwloc_base_use_hwthreads_as_cpus", option, "--use-hwthread-cpus"},
    {"rmaps_base_display_map rmaps_base_display_devel_map rmaps_base_display_diffable_map "
     "rmaps_base_display_topo_with_map hwloc_base_report_bindings orte_display_alloc orte_display_devel_alloc "
     "ras_base_display_alloc ras_base_display_devel_alloc",
     option, "--display-map"},
    {"display", option, "--display %"},
    {"orte_do_not_launch", option, "--dry-run"},
    {"rmaps_base_no_oversubscribe", lacking, "give rmaps_base_oversubscribe the opposite value"},
    {"rmaps_base_inherit rmaps_default_inherit", lacking, "give a spawn its policies as info keys"},
    {"rmaps_rank_file_physical", lacking, "write hwloc's logical numbers into the rankfile"},
    {"rmaps_dist_device rmaps_resilient_fault_grp_file", lacking, "place the ranks with --map-by or --rankfile"},
    {"rmaps_base_topology hwloc_base_topo_file hwloc_base_use_topo_file hwloc_use_topo_file ras_simulator_* "
     "ras_base_multiplier ras_testrm_hostfile",
     lacking, "--dry-run --topology FILE places a job on a machine that is only described"},
    {"hwloc_base_mem_alloc_policy hwloc_default_mem_alloc_policy HYDRA_MEMBIND I_MPI_BIND_* I_MPI_HBW_POLICY", lacking,
     "start the ranks under numactl, with --wrap"},
    {"orte_set_default_slots prte_set_default_slots prte_set_default_slots_override ras_pbs_smp orte_soft_locations",
     lacking, "give the hosts counts of slots; one without has a slot for each core"},
    {"orte_allocation_required prte_allocation_required", lacking,
     "include only the scheduler's component, as with --mca ras slurm"},
    {"orte_max_vm_size prte_max_vm_size", lacking, "name the hosts with -H or --hostfile"},
    {"orte_daemon_cores prte_daemon_cores", lacking, "keep the ranks off those cores with --cpu-list"},
    {"ras_slurm_enable_dyn_alloc ras_slurm_enable_rolling_alloc", lacking, "run Muster inside salloc or sbatch"},

    // Open MPI: the ranks and their output
    {"mca_base_env_list", option, "-x %"},
    {"mca_base_component_show_load_errors mca_base_component_track_load_errors mca_base_component_disable_dlopen "
     "mca_base_abort_on_load_error mca_base_suppress_override_warning mca_base_verbose mca_component_disable_dlopen "
     "mca_component_path mca_component_show_load_errors mca_verbose",
     option, "-x OMPI_MCA_@=%"},
    {"orte_abort_on_non_zero_status prte_abort_on_non_zero_status state_base_error_non_zero_exit", option,
     "--runtime-options error-nonzero-status=%"},
    {"rtos runtime_options", option, "--runtime-options %"},
    {"state_base_recoverable state_base_continuous", option, "--keep-going"},
    {"orte_tag_output iof_tag_output", option, "--tag-output"},
    {"orte_timestamp_output iof_timestamp_output", option, "--timestamp-output"},
    {"iof_base_redirect_app_stderr_to_stdout", option, "--merge-stderr-to-stdout"},
    {"mca_base_param_files mca_param_files mca_base_param_file_* mca_base_envar_file_prefix "
     "mca_base_override_param_file",
     lacking, "use --tune FILE, or for the program's MPI alone give it as -x OMPI_MCA_NAME=VALUE"},
    {"orte_enable_recovery orte_max_restarts state_base_autorestart state_base_max_restarts", lacking,
     "--max-restarts starts all ranks again, --keep-going lets the others run on, and --with-ft ulfm lets them "
     "recover"},
    {"orte_allowed_exit_without_sync prte_allowed_exit_without_sync", lacking,
     "call MPI_Finalize in every rank, or let the others run on with --keep-going"},
    {"orte_report_child_jobs_separately prte_report_child_jobs_separately", lacking,
     "a job and those that it spawns have one status"},
    {"orte_fork_agent odls_base_exec_agent orte_xterm HYDRA_USE_DDD HYDRA_USE_STRACE HYDRA_USE_VALGRIND I_MPI_GTOOL",
     lacking, "start the ranks under that program with --wrap"},
    {"odls_base_sigkill_timeout", lacking, "use runtime_grace_period"},
    {"odls_base_signal_direct_children_only", lacking, "a signal goes to each rank's process group"},
    {"ess_base_forward_signals ess_hnp_forward_signals", lacking,
     "SIGUSR1, SIGUSR2, SIGALRM and SIGXCPU are forwarded; `muster signal` sends any"},
    {"prte_set_max_sys_limits", lacking, "set the limits with ulimit; the ranks get them on every host"},
    {"orte_xml_output orte_xml_file iof_xml_output orte_report_events", lacking,
     "--events FILE writes the job's events as JSON lines"},
    {"orte_tmpdir_base orte_local_tmpdir_base orte_remote_tmpdir_base orte_no_session_dirs prte_tmpdir_base "
     "prte_local_tmpdir_base prte_remote_tmpdir_base prte_no_session_dirs",
     lacking, "each host's TMPDIR holds the scratch folders"},
    {"orte_server ess_singleton_server HYDRA_NAMESERVER I_MPI_HYDRA_NAMESERVER", lacking,
     "run the jobs on one DVM, from `muster start`"},

    // Open MPI: the daemons
    {"orte_debug orte_debug_daemons orte_debug_daemons_file HYDRA_DEBUG I_MPI_HYDRA_DEBUG", lacking,
     "use --timing, `muster check`, or --mca FRAMEWORK_base_verbose 10"},
    {"orte_launch_agent prte_launch_agent", lacking, "`muster` is started by the same path on every host"},
    {"orte_startup_timeout I_MPI_JOB_STARTUP_TIMEOUT", lacking, "use plm_base_timeout"},
    {"plm_rsh_priority", lacking, "use plm_ssh_priority"},
    {"plm_rsh_delay plm_ssh_delay HYDRA_LAUNCHER_SSH_LIMIT HYDRA_LAUNCHER_SSH_LIMIT_TIME", lacking,
     "use plm_ssh_num_concurrent to spare the ssh servers"},
    {"plm_rsh_chdir plm_ssh_chdir", lacking, "use --wdir"},
    {"prte_ssh_agent pls_ssh_agent", lacking, "use plm_ssh_agent"},
    {"rml_base_radix", lacking, "use runtime_fan_out"},
    {"oob_tcp_static_ipv4_ports oob_tcp_static_ipv6_ports oob_tcp_dynamic_ipv4_ports oob_tcp_dynamic_ipv6_ports",
     lacking, "use transport_tcp_port_range"},
    {"orte_keep_fqdn_hostnames prte_keep_fqdn_hostnames orte_retain_aliases orte_hostname_* "
     "orte_show_resolved_nodenames prte_show_resolved_nodenames prte_strip_prefix prte_do_not_resolve "
     "prte_hetero_nodes orte_hetero_* prte_fwd_environment mca_base_env_list_delimiter orte_base_* "
     "orte_execute_quiet prte_execute_quiet orte_assume_same_shell prte_assume_same_shell orte_coll_transports "
     "orte_mgmt_transports orte_create_session_dirs orte_top_session_dir orte_jobfam_session_dir "
     "prte_silence_shared_fs orte_daemon_* prte_daemon_* orte_debug* orte_output_debugger_proctable "
     "orte_enable_instant_on_support orte_fwd_mpirun_port orte_leave_session_attached orte_map_stddiag_* orte_no_vm "
     "orte_node_regex orte_ess_* prte_ess_* orte_progress_* prte_progress_* prte_bind_progress_thread_reqd "
     "orte_report_* prte_report_* orte_stat_history_size prte_stat_history_size orte_timeout_for_stack_trace "
     "prte_timeout_for_stack_trace prte_net_private_ipv4 prte_signal prte_stacktrace_output "
     "hwloc_base_mem_bind_failure_action hwloc_default_mem_bind_failure_action"},
    {"plm_rsh_force_rsh plm_ssh_force_ssh plm_rsh_disable_qrsh plm_ssh_disable_qrsh plm_ssh_disable_tmrsh", needless,
     "ssh starts the daemons in place of the scheduler's agent"},
    {"plm_rsh_daemonize_* "
     "plm_ssh_daemonize_* plm_rsh_disable_llspawn plm_ssh_disable_llspawn plm_rsh_assume_same_shell "
     "plm_ssh_assume_same_shell plm_rsh_pass_* plm_ssh_pass_* plm_slurm_warning plm_base_node_regex_threshold "
     "ras_base_launch_orted_on_hn ras_gridengine_show_jobid ras_gridengine_verbose ras_slurm_config_file "
     "ras_slurm_dyn_allocate_timeout ras_slurm_use_entire_allocation rmaps_mindist_priority rmaps_rank_file_priority "
     "rmaps_resilient_priority odls_base_cutoff odls_base_max_threads odls_base_num_threads odls_default_* "
     "grpcomm_base_starting_context_id"},
    {"errmgr* ess* filem* hwloc hwloc_base_verbose iof* oob* regx* rml* routed* rtc* schizo* state* "
     "prte_pmix_verbose prte_data_server_verbose prtebacktrace* prtedl* prtereachable*"},

    // Hydra and Intel MPI
    {"HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE", option, "--hostfile %"},
    {"I_MPI_PERHOST HYDRA_PPN", option, "--ppn %"},
    {"HYDRA_BINDING", option, "--binding %"},
    {"HYDRA_MAPPING", option, "--map-by %"},
    {"I_MPI_PIN", option, "!--bind-to none"},
    {"I_MPI_JOB_TIMEOUT I_MPI_MPIEXEC_TIMEOUT", option, "--timeout %"},
    {"I_MPI_FAULT_CONTINUE", option, "--keep-going"},
    {"HYDRA_LAUNCHER HYDRA_BOOTSTRAP I_MPI_HYDRA_BOOTSTRAP", parameter, "plm"},
    {"HYDRA_LAUNCHER_EXEC HYDRA_BOOTSTRAP_EXEC I_MPI_HYDRA_BOOTSTRAP_EXEC", parameter, "plm_ssh_agent"},
    {"HYDRA_LAUNCHER_EXTRA_ARGS HYDRA_LAUNCH_EXTRA_ARGS I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", parameter,
     "plm_ssh_args"},
    {"HYDRA_IFACE I_MPI_HYDRA_IFACE", parameter, "transport_tcp_if_include"},
    {"MPIEXEC_PORT_RANGE MPIEXEC_PORTRANGE I_MPI_PORT_RANGE", parameter, "transport_tcp_port_range"},
    {"HYDRA_CONFIG_FILE", lacking, "give the options on the command line, or the programs in --configfile FILE"},
    {"HYDRA_ENV", lacking, "the environment is forwarded unless --genvnone is given"},
    {"HYDRA_RMK I_MPI_HYDRA_RMK", lacking, "the scheduler is found by its variables, or chosen with --mca ras NAME"},
    {"I_MPI_HYDRA_HOSTS_GROUP", lacking, "name the hosts with -H, which takes ranges such as n[01-16]"},
    {"I_MPI_PIN_DOMAIN I_MPI_PIN_DOM I_MPI_PIN_ORDER I_MPI_PIN_CELL I_MPI_PIN_UNIT I_MPI_PIN_GRAIN I_MPI_PIN_SHIFT "
     "I_MPI_PIN_OFFSET I_MPI_PIN_PROCS I_MPI_PIN_PROCESSOR_*",
     lacking, "bind the ranks with --bind-to, --cpus-per-rank or --cpu-list"},
    {"I_MPI_JOB_ABORT_SIGNAL I_MPI_JOB_TIMEOUT_SIGNAL MPIEXEC_TIMEOUT_SIGNAL", lacking,
     "ranks get SIGTERM, and SIGKILL after runtime_grace_period"},
    {"I_MPI_JOB_CHECK_LIBS I_MPI_JOB_TRACE_LIBS", lacking, "give the ranks the libraries with -x LD_PRELOAD=..."},
    {"HYDRA_BSTRAP_* HYDRA_HOSTNAME_PROPAGATION HYDRA_LAUNCHER_AUTOFORK HYDRA_LAUNCHER_SSH_ENABLE_WARNINGS "
     "HYDRA_LAUNCH_END HYDRA_PROXY_RETRY_COUNT HYDRA_TOPOLIB HYDRA_TOPO_DEBUG HYDRA_USER_PROVIDED_BINDING "
     "HYDRA_USE_LOCALHOST "
     "I_MPI_HYDRA_BOOTSTRAP_AUTOFORK I_MPI_HYDRA_BRANCH_COUNT I_MPI_HYDRA_TREE_LEVEL I_MPI_HYDRA_GDB_* "
     "I_MPI_HYDRA_LAUNCH_TYPE I_MPI_HYDRA_PROXY_WAIT I_MPI_HYDRA_TOPOLIB I_MPI_HYDRA_UNIQUE_PROXIES I_MPI_HYDRA_UUID "
     "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT I_MPI_PIN_*"},
});

}  // namespace

std::span<const Foreign> foreign_settings() { return foreign_table; }

}  // namespace muster::mca
