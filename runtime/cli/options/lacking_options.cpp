#include "runtime/cli/options/lacking_options.hpp"

#include <array>

namespace muster::cli {

std::span<const LackingOption> lacking_options() {
  static constexpr auto table = std::to_array<LackingOption>({
      {"debug debugger tv tvsu gdb gdba gdb-args ddd xterm stop-on-exec stop-in-init stop-in-app output-proctable",
       "debug rank N with --interactive --stdin N --wrap gdb --wrap-ranks N, or start `muster run` under a debugger "
       "that knows MPIR; `muster stacks` shows where a job hangs"},
      {"exec-agent gtool gtoolfile aps mps trace check check_mpi", "start the ranks under that tool with --wrap"},
      {"membind mem-bind", "start the ranks under numactl, with --wrap"},
      {"preload-binary preload-files s bcast",
       "put the files on a file system that all hosts share; for standard input, use --stdin"},
      {"hnp ompi-server dvm-uri report-uri report-pid pid namespace system-server system-server-first "
       "system-server-only nameserver daemonize keepalive singleton",
       "start standing daemons with `muster start`, and run jobs on them with --dvm NAME"},
      {"add-host add-hostfile", "`muster grow` adds hosts to a DVM"},
      {"enable-recovery continuous recoverable",
       "--max-restarts starts all ranks again after a failure, --keep-going lets the others run on, and --with-ft ulfm "
       "lets them recover"},
      {"max_restarts", "use --max-restarts"},
      {"debug-daemons-file debug-devel d profile", "use --timing, `muster check`, or --mca FRAMEWORK_base_verbose 10"},
      {"display-topo", "--display-map draws each kind of host"},
      {"display-comm display-comm-finalize", "give --mca ompi_display_comm mpi_init, or mpi_finalize"},
      {"prot", "give -x I_MPI_DEBUG=2"},
      {"info", "use `muster info`"},
      {"xml xml-file report-events parsable parseable", "--events FILE writes the job's events as JSON lines"},
      {"ordered-output", "lines never mix; --output-filename DIR keeps each rank's apart"},
      {"stream-buffering unbuffered u", "--line-buffered has the ranks flush each line"},
      {"label", "use -l"},
      {"launch-agent", "`muster` is started by the same path on every host"},
      {"print-all-exitcodes", "--keep-going reports every failure"},
      {"spawn-timeout", "set the parameter runtime_spawn_timeout"},
      {"forward-signals", "SIGUSR1, SIGUSR2, SIGALRM and SIGXCPU are forwarded; `muster signal` sends any"},
      {"slot-list cpu-bind cpu_bind distribution hint", "use --map-by, --bind-to or --cpu-list"},
      {"rankmap order-nodes", "list a host for each rank in a file, and give --map-by seq:file=FILE"},
      {"hosts-group nodes nnodes nodelist w max-vm-size",
       "name the hosts with -H, which takes ranges such as n[01-16], or with --hostfile"},
      {"rmk", "the scheduler is found by its variables, or chosen with --mca ras NAME"},
      {"localhost", "choose the network with --iface"},
      {"usize", "MPI_UNIVERSE_SIZE is the number of slots"},
      {"am amca", "use --tune FILE"},
      {"ntasks", "use -n"},
      {"ntasks-per-node", "use -N, which counts the ranks on each host"},
      {"nproc-per-node nproc_per_node", "use --torch-env with -N, which counts the ranks on each host"},
      {"standalone node-rank node_rank master-addr master_addr master-port master_port rdzv-backend rdzv_backend "
       "rdzv-endpoint rdzv_endpoint rdzv-id rdzv_id",
       "give --torch-env, once for all hosts, and Muster finds the ranks an address and a port"},
      {"log-dir log_dir tee", "use --output-filename DIR"},
      {"ntasks-per-socket ntasks-per-core", "use --map-by ppr:N:OBJECT"},
      {"cpus-per-task depth", "use --cpus-per-rank"},
      {"joblog resume-failed", "`muster batch` has --log FILE and --resume"},
      {"k keep-order", "`muster batch` keeps each job's output together with --group, and apart with --results DIR"},
      {"pipe pipepart pipe-part", "split the input into files, and give those to `muster batch` after :::"},
      {"time", "use --timeout, where a bare number is seconds"},
      {"gpus gres gpus-per-node gpus-per-task gpu-bind gpu-subdevs-per-proc",
       "ask the scheduler for the GPUs, and deal them to the ranks with --gpus-per-rank"},
      {"mem mem-per-cpu", "ask the scheduler for the memory; --mem-per-rank limits each rank's"},
      {"exclusive partition account", "ask the scheduler for that"},
      {"mpi", "leave it out: PMIx, PMI-1 and PMI-2 are all on offer"},
      {"tmpdir", "each host's TMPDIR holds the scratch folders"},
      {"gwdir chdir set-cwd-to-session-dir", "give each program its directory with --wdir"},
      {"gpath app-prefix pmix-prefix app-pmix-prefix prepend-env append-env export",
       "give the ranks the variables with -x NAME=VALUE"},
      {"enable-x", "forward X11 with --mca plm_ssh_args -X"},
      {"unset-env genvexcl envexcl", "put `env -u NAME` before the program"},
      {"fwd-environment forward-environment", "the environment is forwarded unless --env-none is given"},
      {"initial-errhandler", "give -x OMPI_MCA_mpi_initial_errhandler=NAME"},
      {"memory-alloc-kinds gpu-support arch soft file set-sid index-argv-by-rank report-child-jobs-separately "
       "ckpointlib ckpoint-interval ckpoint-prefix ckpoint-num cf cartofile",
       "leave it out; `muster run --help` lists what there is"},
  });
  return table;
}

}  // namespace muster::cli
