// A job as the user asked for it.
#pragma once

#include <cstdint>
#include <muster/environment.hpp>
#include <muster/job.hpp>
#include <muster/loop.hpp>
#include <string>
#include <vector>

#include "framework/mca/settings.hpp"

namespace muster::protocol {

struct Program {
  std::vector<std::string> arguments;
  /// What its -x names. It wins over every other source. A name alone, which only a hook can put here, removes that
  /// variable.
  Environment variables;
  /// Absolute.
  std::string directory;
  std::string process_set;
};

enum class Stream : std::uint8_t { out, error };

struct StreamOptions {
  enum class Input : std::uint8_t { none, one_rank, all_ranks };
  Input input = Input::none;
  Rank input_rank = 0;
  bool merge_error = false;
  /// The client's output is a terminal: ranks get a pty of this size, and unfinished lines are shown.
  bool terminal = false;
  std::uint16_t rows = 0;
  std::uint16_t columns = 0;
  /// Ranks get a pty all the same.
  bool line_buffered = false;
  /// Unfinished lines are shown all the same.
  bool raw = false;
  /// The rank that has standard input gets a whole terminal.
  bool interactive = false;
  /// Other lines go to the same place, even if the job has one rank.
  bool is_shared = false;
};

struct Supervision {
  /// 0 for none, as is the next.
  Duration stall_timeout{};
  std::uint64_t memory_per_rank = 0;
  bool reports_usage = false;
  /// The ranks stop before their first instruction, until they get SIGCONT.
  bool stops_for_debugger = false;
};

/// All of a job that its daemons need to know, but for its placement and the forwarded environment.
struct JobSpec {
  std::vector<Program> programs;
  StreamOptions streams;
  /// Parameters of this job alone, over those of the DVM.
  std::vector<mca::Setting> settings;
  /// False for --env-none.
  bool forward_environment = true;
  bool keep_going = false;
  bool spare_descendants = false;
  /// It is one of a DVM's or a batch's, so other jobs may run on its hosts.
  bool shares_hosts = false;
  /// --with-ft: as keep_going, which is set too, but a failure that is survived does not give the status.
  bool fault_tolerant = false;
  /// As keep_going, but only for a rank that exits by itself, and in order.
  bool outlives_statuses = false;
  /// What -genv and parameters add for all programs. Only their own variables are stronger.
  Environment variables;
  std::uint32_t max_restarts = 0;
  Supervision supervision;
};

}  // namespace muster::protocol
