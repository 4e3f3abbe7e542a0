// The MPIR process acquisition interface, through which a parallel debugger learns a job's processes from its launcher.
// The specification is the MPI Forum's, version 1.1. It prescribes the global variables.
#pragma once

#include "runtime/protocol/client.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
struct __attribute__((visibility("default"))) MPIR_PROCDESC {
  const char* host_name;
  const char* executable_name;
  int pid;
};

namespace muster::cli::mpir {

/// Whether a debugger has started this process, or has attached since.
bool is_debugged();

/// Fills MPIR_proctable with one submission's processes, and then calls MPIR_Breakpoint for the debugger.
class TablePublisher {
 public:
  using Send = std::function<void(const protocol::client::Request&)>;

  /// With `holds_ranks` the job's ranks stop at their start, and are released when the debugger has seen them.
  TablePublisher(Loop& loop, bool holds_ranks, Send send)
      : loop_(loop), holds_ranks_(holds_ranks), send_(std::move(send)) {}
  TablePublisher(const TablePublisher&) = delete;
  TablePublisher& operator=(const TablePublisher&) = delete;
  ~TablePublisher();

  void follow(const protocol::client::Event& event);

 private:
  void ask_for_table(Duration delay, std::uint32_t size);
  void publish(protocol::client::ProcessTable table);

  Loop& loop_;
  bool holds_ranks_;
  Send send_;
  /// Owns the strings that `entries_` points to.
  protocol::client::ProcessTable table_;
  std::vector<MPIR_PROCDESC> entries_;
  Handle asking_;
};

}  // namespace muster::cli::mpir
