// The jobhook framework: callbacks around a job. All hooks serve, in falling priority, and end in reverse.
//
//   static void greet(muster_job* job, muster_rank* rank) {
//     muster_command_setenv(muster_rank_command(rank), "GREETING", "hello");
//   }
//   MUSTER_JOBHOOK(greeter, .summary = "greets each rank", .rank_starting = greet);
//
// This is C99 and C++. A hook links against nothing, and needs no rebuild for a later Muster: each structure and table
// here only grows at its end. <muster/jobhook.hpp> wraps it for C++.
//
// A handle, and all that a call returns, is valid until the callback returns. Jobs overlap, so keep what you know of a
// job in muster_job_state(), and not in globals.
//
// The contract suite enforces the rules below.
// - A job of `true` succeeds: no callback makes a call that is not marked for it, asks for an unknown parameter or
//   leaves a command with no word.
// - Two such jobs succeed when their callbacks are interleaved.
// - job_ending copes with ranks that never started.
// - job_ending copes with a job_starting that was cut short.
// - job_finished copes with a job that has no hosts.
// - job_finished copes with a host that gave no report.
#pragma once

// NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size,cppcoreguidelines-macro-usage): it is C
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Raised by each release that adds to this file. An earlier Muster refuses a hook that was built for a later one.
#define MUSTER_JOBHOOK_VERSION 1

/// One job, as one hook sees it on the head or on one host.
typedef struct muster_job muster_job;
typedef struct muster_rank muster_rank;
/// The arguments, environment and directory of a program or of a rank.
typedef struct muster_command muster_command;

// ---- What a hook declares

/// In the order of muster::Parameter::Type.
typedef enum muster_type {
  MUSTER_INTEGER,
  MUSTER_SIZE,
  MUSTER_DURATION,
  MUSTER_BOOLEAN,
  MUSTER_ENUMERATION,
  MUSTER_STRING,
  MUSTER_LIST,
  MUSTER_PATH
} muster_type;

/// The parameter jobhook_HOOK_NAME. It is read from every source, checked, and listed by `muster info`.
typedef struct muster_parameter {
  const char* name;
  muster_type type;
  /// As a user would write it.
  const char* default_value;
  const char* help;
  /// Optional: a command-line option that sets it, such as "--container". A boolean's option takes no value. If Muster
  /// has an option of the same name, Muster's wins.
  const char* option;
  /// An enumeration's values, separated by commas.
  const char* choices;
} muster_parameter;

/// Every member after the name is optional.
typedef struct muster_jobhook {
  uint32_t size;
  uint32_t version;
  /// sizeof(muster_parameter), by which Muster steps through `parameters`.
  size_t parameter_size;
  const char* name;

  /// The default of jobhook_NAME_priority. The built-in hooks have 10 to 90.
  int priority;
  const char* summary;
  /// The hook's own version, for `muster info`.
  const char* release;
  /// An array that ends with an entry whose name is null.
  const muster_parameter* parameters;
  /// The bytes of muster_job_state(), up to 64 KiB.
  size_t state_size;

  // These run on Muster's event loop, so they must not block.

  /// Whether the hook has work in this job. Asked before any other callback, on the head and then on each host. Where
  /// it returns 0, the hook gets no further call for the job, and costs nothing.
  int (*wants)(muster_job* job);
  /// On the head, before the job is placed; also for a dry run. It may change the programs and the time limit.
  void (*job_submitted)(muster_job* job);
  /// On the rank's host. It may change the rank's command and limits.
  void (*rank_starting)(muster_job* job, muster_rank* rank);
  void (*rank_exited)(muster_job* job, muster_rank* rank);

  // These run in a forked process of their own, which may block for jobhook_base_timeout. It has none of Muster's
  // descriptors, and its standard streams are /dev/null: pass on what a command prints with muster_job_log() or
  // muster_job_fail(). Only muster_job_state(), and what the callback tells Muster through the calls below, outlive the
  // process. The processes that a callback starts may run on until the daemon ends, unless the callback fails.

  /// On each host. No rank of the job starts anywhere until this callback has returned on all hosts. It may change the
  /// programs.
  void (*job_starting)(muster_job* job);
  /// On each host, once no rank runs anywhere. It is called even if the hook's job_starting has failed or was cut
  /// short, but not if the job ended before this hook's turn to start.
  void (*job_ending)(muster_job* job);
  /// On the head, last of all, with the status and the hosts' reports. Also for a job that never ran, but not for a dry
  /// run.
  void (*job_finished)(muster_job* job);

  /// In the rank's own process between fork and exec, for cgroups and namespaces. The rank has its descriptors, limits
  /// and binding, and has yet to enter its directory. Only muster_job_fail() reaches Muster from here. The rank's
  /// command and environment are final, and setenv(3) does not change them.
  void (*rank_forked)(muster_job* job, muster_rank* rank);
} muster_jobhook;

/// For muster_job_skip().
typedef enum muster_callback {
  MUSTER_JOB_SUBMITTED = 1 << 1,
  MUSTER_JOB_STARTING = 1 << 2,
  MUSTER_RANK_STARTING = 1 << 3,
  MUSTER_RANK_FORKED = 1 << 4,
  MUSTER_RANK_EXITED = 1 << 5,
  MUSTER_JOB_ENDING = 1 << 6,
  MUSTER_JOB_FINISHED = 1 << 7
} muster_callback;

// ---- What a hook learns

typedef struct muster_job_facts {
  /// A DVM numbers its jobs from 1. The name, "INSTANCE@NUMBER", is unique among all DVMs. To a hook each attempt of a
  /// job that restarts is a job of its own, with the same id and instance but another name.
  uint32_t id;
  const char* name;
  /// The job that has spawned this one, or 0.
  uint32_t parent;
  int is_dry_run;
  uint32_t program_count;
  /// Both are 0 until the job is placed.
  uint32_t size;
  uint32_t host_count;
  /// This host's name, and how many of the job's ranks it has. That count is 0 in the head's callbacks.
  const char* host;
  uint32_t local_size;
  /// The seconds that a callback in a forked process may take. The process is killed soon after.
  double callback_timeout;

  // On the head.
  /// The ranks that -n asks for, over all programs; 0 if a program leaves its number to the placement.
  uint64_t requested_size;
  /// In seconds; 0 for none.
  double time_limit;
  /// For job_finished: the seconds since the launch, the exit status, and the three parts of the error message, which
  /// are empty for status 0.
  double elapsed;
  int status;
  const char* place;
  const char* cause;
  const char* remedy;

  /// The attempts before this one, and what --max-restarts allows.
  uint32_t restart_count;
  uint32_t max_restarts;
  /// Whether the job has asked for GPUs or network cards.
  int has_devices;

  // On a host.
  /// This host's position among the job's hosts, in the order of their lowest ranks. After a restart, a spare host has
  /// the position of the host that it replaces.
  uint32_t host_rank;
  /// "nvidia", "amd" or "intel". Empty if no rank here has a GPU.
  const char* gpu_vendor;
} muster_job_facts;

typedef struct muster_host_facts {
  const char* name;
  uint32_t local_size;
  /// For job_finished: what this hook has reported there. Empty if it has reported nothing, or if the host was lost.
  const char* report;
} muster_host_facts;

typedef struct muster_rank_facts {
  uint32_t rank;
  uint32_t local_rank;
  uint32_t program;

  // For rank_exited.
  int pid;
  /// The signal that has ended the rank. If that is 0, `code` is its exit code.
  int signal;
  int code;
  /// The rank's usage, including the children that it has waited for.
  double cpu_seconds;
  uint64_t peak_bytes;

  /// Its GPUs, as the vendor's list of visible devices spells them: "2,3". Null if it has none.
  const char* gpus;
  /// Its network card, or null: a verbs device such as mlx5_0, or if nic_port is 0 an interface such as hsi0.
  const char* nic;
  uint32_t nic_port;
} muster_rank_facts;

/// Where rank 0 can listen for the others.
typedef struct muster_coordinator_facts {
  /// A name or a numeric address of rank 0's host, which all of the job's hosts have tried.
  const char* address;
  /// A TCP port that was free there, and that Muster gives no other job or hook until this job has ended.
  uint16_t port;
} muster_coordinator_facts;

/// As in getrlimit(2); UINT64_MAX is unlimited. This structure will never grow.
typedef struct muster_limit {
  uint64_t soft;
  uint64_t hard;
} muster_limit;

/// The command that has submitted the job.
typedef struct muster_submitter_facts {
  uint32_t umask;
  /// Its resource limits, indexed by their RLIMIT_ numbers.
  uint32_t limit_count;
  const muster_limit* limits;
} muster_submitter_facts;

// ---- What a hook calls

/// Every handle begins with a pointer to this table. Call the functions below, and not its members.
typedef struct muster_calls {
  const muster_job_facts* (*job_facts)(muster_job*);
  void* (*job_state)(muster_job*);
  const char* (*job_parameter)(muster_job*, const char*);
  int64_t (*job_number)(muster_job*, const char*);
  muster_command* (*job_program)(muster_job*, uint32_t);
  void (*job_log)(muster_job*, int, const char*);
  void (*job_fail)(muster_job*, const char*, const char*);
  void (*job_refuse)(muster_job*, const char*, const char*);
  void (*job_skip)(muster_job*, muster_callback);
  const muster_submitter_facts* (*job_submitter)(muster_job*);
  void (*job_set_time_limit)(muster_job*, double);
  const muster_host_facts* (*job_host)(muster_job*, uint32_t);
  const char* (*job_directory)(muster_job*);
  void (*job_report)(muster_job*, const char*);
  const muster_rank_facts* (*rank_facts)(muster_rank*);
  muster_command* (*rank_command)(muster_rank*);
  void (*rank_set_limit)(muster_rank*, int, muster_limit);
  void (*rank_set_umask)(muster_rank*, uint32_t);
  const char* const* (*command_arguments)(muster_command*);
  const char* const* (*command_environment)(muster_command*);
  const char* (*command_getenv)(muster_command*, const char*);
  const char* (*command_directory)(muster_command*);
  void (*command_insert)(muster_command*, size_t, const char*);
  void (*command_erase)(muster_command*, size_t);
  void (*command_setenv)(muster_command*, const char*, const char*);
  void (*command_set_directory)(muster_command*, const char*);
  int (*job_gives)(muster_job*, const char*);
  void (*job_need_coordinator)(muster_job*);
  const muster_coordinator_facts* (*job_coordinator)(muster_job*);
  const muster_rank_facts* (*job_local_rank)(muster_job*, uint32_t);
  uint32_t (*rank_cores)(muster_rank*);
} muster_calls;

#define MUSTER_CALLS(HANDLE) (*(const muster_calls* const*)(const void*)(HANDLE))

// In any callback.

static inline const muster_job_facts* muster_job_about(muster_job* job) { return MUSTER_CALLS(job)->job_facts(job); }
/// The hook's own bytes for this job. They start as zeros on the head, and each host starts with a copy of what
/// job_submitted has left in them. They move between processes, so they can hold no pointer or descriptor.
static inline void* muster_job_state(muster_job* job) { return MUSTER_CALLS(job)->job_state(job); }
/// The job's value of one of the hook's parameters, by its short name.
static inline const char* muster_job_parameter(muster_job* job, const char* name) {
  return MUSTER_CALLS(job)->job_parameter(job, name);
}
/// The value of such a parameter that is an integer, a size in bytes, a duration in microseconds, or a boolean.
static inline int64_t muster_job_parameter_number(muster_job* job, const char* name) {
  return MUSTER_CALLS(job)->job_number(job, name);
}
/// One of the job's programs, or null past the last. job_submitted may change it, and job_starting for its own host.
static inline muster_command* muster_job_program(muster_job* job, uint32_t index) {
  return MUSTER_CALLS(job)->job_program(job, index);
}
/// One of the job's hosts, or null past the last. There are none before the job is placed.
static inline const muster_host_facts* muster_job_host(muster_job* job, uint32_t index) {
  return MUSTER_CALLS(job)->job_host(job, index);
}
/// Whether the variable is set for some program of the job, by -x or a hook, and is not merely inherited.
static inline int muster_job_gives(muster_job* job, const char* name) {
  return MUSTER_CALLS(job)->job_gives(job, name);
}
/// A line for the job's user. It shows if jobhook_base_verbose is at least `level`: 0, 10, 40 or 60.
static inline void muster_job_log(muster_job* job, int level, const char* line) {
  MUSTER_CALLS(job)->job_log(job, level, line);
}
/// Once the callback has returned, the job ends with status 125. Cause and remedy are phrases; the remedy may be null.
static inline void muster_job_fail(muster_job* job, const char* cause, const char* remedy) {
  MUSTER_CALLS(job)->job_fail(job, cause, remedy);
}
/// As muster_job_fail(), for a mistake of the user's. The status is 2 if no rank has started.
static inline void muster_job_refuse(muster_job* job, const char* cause, const char* remedy) {
  MUSTER_CALLS(job)->job_refuse(job, cause, remedy);
}

/// In wants: leaves out one of the hook's callbacks for this job, on the head or on this host. If the head has no
/// job_starting left among the job's hooks, each host starts its ranks without waiting for the others.
static inline void muster_job_skip(muster_job* job, muster_callback callback) {
  MUSTER_CALLS(job)->job_skip(job, callback);
}

// On the head.

/// In job_submitted.
static inline const muster_submitter_facts* muster_job_submitter(muster_job* job) {
  return MUSTER_CALLS(job)->job_submitter(job);
}
/// In job_submitted; 0 for no limit. A spawned job has the rest of its parent's time, whatever this says.
static inline void muster_job_set_time_limit(muster_job* job, double seconds) {
  MUSTER_CALLS(job)->job_set_time_limit(job, seconds);
}
/// In job_submitted: asks Muster for an address and a port on rank 0's host, which muster_job_coordinator() then gives.
/// No rank then starts until all hosts are prepared.
static inline void muster_job_need_coordinator(muster_job* job) { MUSTER_CALLS(job)->job_need_coordinator(job); }

// On a host.

/// In rank_starting, if job_submitted has called muster_job_need_coordinator().
static inline const muster_coordinator_facts* muster_job_coordinator(muster_job* job) {
  return MUSTER_CALLS(job)->job_coordinator(job);
}
/// In rank_starting: any of the job's ranks on this host, or null past the last.
static inline const muster_rank_facts* muster_job_local_rank(muster_job* job, uint32_t local_rank) {
  return MUSTER_CALLS(job)->job_local_rank(job, local_rank);
}
/// In job_starting and job_ending: a folder of this hook and job alone, on the host's own disk. Muster removes it after
/// the last job_ending, or if the daemon dies.
static inline const char* muster_job_directory(muster_job* job) { return MUSTER_CALLS(job)->job_directory(job); }
/// In job_starting, rank_exited and job_ending: up to 16 KiB of text for job_finished. It replaces the hook's earlier
/// report on this host.
static inline void muster_job_report(muster_job* job, const char* text) { MUSTER_CALLS(job)->job_report(job, text); }

static inline const muster_rank_facts* muster_rank_about(muster_rank* rank) {
  return MUSTER_CALLS(rank)->rank_facts(rank);
}
/// In rank_starting: how many cores are the rank's share of those that it may run on. At least 1.
static inline uint32_t muster_rank_cores(muster_rank* rank) { return MUSTER_CALLS(rank)->rank_cores(rank); }
/// In rank_starting; also in rank_forked, where the command can only be read.
static inline muster_command* muster_rank_command(muster_rank* rank) { return MUSTER_CALLS(rank)->rank_command(rank); }
/// In rank_starting. Both values are cut to the host's hard limit. Setting RLIMIT_LOCKS fails the job, since Muster
/// marks a job's processes with it.
static inline void muster_rank_set_limit(muster_rank* rank, int resource, muster_limit limit) {
  MUSTER_CALLS(rank)->rank_set_limit(rank, resource, limit);
}
/// In rank_starting. A rank starts sooner if its umask and limits are set through these calls than if a rank_forked
/// sets them.
static inline void muster_rank_set_umask(muster_rank* rank, uint32_t mask) {
  MUSTER_CALLS(rank)->rank_set_umask(rank, mask);
}

// Commands. What these return is valid until the command is next changed. The lists of arguments and of variables end
// with a null.

static inline const char* const* muster_command_arguments(muster_command* command) {
  return MUSTER_CALLS(command)->command_arguments(command);
}
/// "NAME=VALUE" each.
static inline const char* const* muster_command_environment(muster_command* command) {
  return MUSTER_CALLS(command)->command_environment(command);
}
/// Null if the variable is not set.
static inline const char* muster_command_getenv(muster_command* command, const char* name) {
  return MUSTER_CALLS(command)->command_getenv(command, name);
}
static inline const char* muster_command_directory(muster_command* command) {
  return MUSTER_CALLS(command)->command_directory(command);
}
/// Puts a word before the one at `index`, or at the end if the command is shorter. Word 0 is the program.
static inline void muster_command_insert(muster_command* command, size_t index, const char* word) {
  MUSTER_CALLS(command)->command_insert(command, index, word);
}
static inline void muster_command_erase(muster_command* command, size_t index) {
  MUSTER_CALLS(command)->command_erase(command, index);
}
/// A null value removes the variable.
static inline void muster_command_setenv(muster_command* command, const char* name, const char* value) {
  MUSTER_CALLS(command)->command_setenv(command, name, value);
}
/// An absolute path.
static inline void muster_command_set_directory(muster_command* command, const char* path) {
  MUSTER_CALLS(command)->command_set_directory(command, path);
}

#ifdef __cplusplus
}
#define MUSTER_JOBHOOK_SYMBOL(NAME) \
  extern "C" __attribute__((visibility("default"))) const muster_jobhook muster_mca_jobhook_##NAME##_component
#else
#define MUSTER_JOBHOOK_SYMBOL(NAME) \
  __attribute__((visibility("default"))) const muster_jobhook muster_mca_jobhook_##NAME##_component
#endif

/// Exports the hook from muster_mca_jobhook_NAME.so. The further arguments are muster_jobhook's members, by name.
#define MUSTER_JOBHOOK(NAME, ...)                                            \
  MUSTER_JOBHOOK_SYMBOL(NAME) = {.size = sizeof(muster_jobhook),             \
                                 .version = MUSTER_JOBHOOK_VERSION,          \
                                 .parameter_size = sizeof(muster_parameter), \
                                 .name = #NAME,                              \
                                 __VA_ARGS__}
// NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size,cppcoreguidelines-macro-usage)
