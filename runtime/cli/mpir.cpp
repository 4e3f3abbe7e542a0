#include "runtime/cli/mpir.hpp"

// NOLINTBEGIN(readability-identifier-naming,*-avoid-non-const-global-variables)
#pragma GCC visibility push(default)
extern "C" {

struct MPIR_PROCDESC {
  const char* host_name;
  const char* executable_name;
  int pid;
};

MPIR_PROCDESC* volatile MPIR_proctable = nullptr;
volatile int MPIR_proctable_size = 0;
volatile int MPIR_being_debugged = 0;
volatile int MPIR_debug_state = 0;

// These three speak by their presence: this process is no rank, the ranks run on without a debugger's help, and they
// are held before `main`.
int MPIR_i_am_starter = 1;
int MPIR_partial_attach_ok = 1;
int MPIR_acquired_pre_main = 1;

/// The statement keeps the compiler from dropping the call.
__attribute__((noinline)) void MPIR_Breakpoint() { asm volatile("" ::: "memory"); }
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming,*-avoid-non-const-global-variables)

namespace muster::cli::mpir {

namespace {

constexpr int state_spawned = 1;

struct Published {
  /// It owns the strings.
  protocol::client::ProcessTable table;
  std::vector<MPIR_PROCDESC> entries;
};

Published& published() {
  static Published one;
  return one;
}

}  // namespace

bool is_debugged() { return MPIR_being_debugged != 0; }

void withdraw() {
  MPIR_proctable_size = 0;
  MPIR_debug_state = 0;
}

void publish(protocol::client::ProcessTable table) {
  withdraw();
  auto& [kept, entries] = published();
  kept = std::move(table);
  // A rank that could not be started, or whose host is lost, keeps this entry.
  entries.assign(kept.size, {"", "", 0});
  for (const auto& host : kept.hosts) {
    const char* executable = "";
    for (const protocol::RankProcess& process : host.ranks) {
      if (!process.executable.empty()) executable = process.executable.c_str();
      entries.at(process.rank) = {host.name.c_str(), executable, process.pid};
    }
  }
  MPIR_proctable = entries.data();
  MPIR_proctable_size = static_cast<int>(entries.size());
  MPIR_debug_state = state_spawned;
  if (is_debugged()) MPIR_Breakpoint();
}

}  // namespace muster::cli::mpir
