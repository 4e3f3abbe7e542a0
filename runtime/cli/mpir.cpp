#include "runtime/cli/mpir.hpp"

#include <csignal>

// NOLINTBEGIN(readability-identifier-naming,*-avoid-non-const-global-variables)
#pragma GCC visibility push(default)
extern "C" {

MPIR_PROCDESC* volatile MPIR_proctable = nullptr;
volatile int MPIR_proctable_size = 0;
volatile int MPIR_being_debugged = 0;
volatile int MPIR_debug_state = 0;

// A debugger only checks that these three symbols exist. They say that this process is no rank, that the ranks run on
// without a debugger's help, and that they are held before `main`.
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

namespace client = protocol::client;

constexpr int state_spawned = 1;

// A debugger that attaches expects the table to be there, so it is made unasked. To save that work, it is made only
// after a delay, and for the largest jobs only once a debugger has announced itself.
constexpr Duration delay_of_table = std::chrono::milliseconds(250);
constexpr std::uint32_t most_ranks_unasked = 16384;

void withdraw() {
  MPIR_proctable_size = 0;
  MPIR_debug_state = 0;
}

}  // namespace

bool is_debugged() { return MPIR_being_debugged != 0; }

TablePublisher::~TablePublisher() { withdraw(); }

void TablePublisher::follow(const client::Event& event) {
  if (const auto* started = std::get_if<client::Started>(&event); started != nullptr && !started->is_spawned) {
    withdraw();
    ask_for_table(holds_ranks_ ? Duration() : delay_of_table, started->size);
  } else if (const auto* table = std::get_if<client::ProcessTable>(&event)) {
    publish(*table);
    if (holds_ranks_) send_(client::Forward{SIGCONT});
  }
}

void TablePublisher::ask_for_table(Duration delay, std::uint32_t size) {
  asking_ = loop_.after(delay, [this, size] {
    if (size > most_ranks_unasked && !holds_ranks_ && !is_debugged()) return ask_for_table(delay_of_table, size);
    send_(client::ListProcesses{});
  });
}

void TablePublisher::publish(client::ProcessTable table) {
  withdraw();
  table_ = std::move(table);
  entries_.assign(table_.size, {});
  for (const auto& host : table_.hosts) {
    const char* executable = "";
    for (const protocol::RankProcess& process : host.ranks) {
      if (!process.executable.empty()) executable = process.executable.c_str();
      entries_.at(process.rank) = {host.name.c_str(), executable, process.pid};
    }
  }
  // The interface cannot tell of a rank that has failed to start, or whose host is lost.
  if (std::ranges::count(entries_, 0, &MPIR_PROCDESC::pid) > 0) return;
  MPIR_proctable = entries_.data();
  MPIR_proctable_size = static_cast<int>(entries_.size());
  MPIR_debug_state = state_spawned;
  if (is_debugged()) MPIR_Breakpoint();
}

}  // namespace muster::cli::mpir
