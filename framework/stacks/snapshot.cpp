#include "framework/stacks/snapshot.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#include <csignal>
#include <muster/error.hpp>
#include <thread>

#include "framework/os/proc.hpp"
#include "framework/stacks/libraries.hpp"
#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::stacks {

namespace {

/// How much of a stack is copied. The unwinder reads the rest from the running process, where that is allowed.
constexpr std::size_t most_stack_bytes = std::size_t{256} << 10;
/// A function may use so much below the stack pointer.
constexpr std::size_t red_zone = 128;

/// Returns whether `is_done` came true within a second.
bool poll_briefly(const std::function<bool()>& is_done) {
  using namespace std::chrono;
  const auto limit = steady_clock::now() + 1s;
  for (auto pause = 20us; !is_done(); pause = std::min<microseconds>(pause * 2, 2ms)) {
    if (steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

/// After a stop these return with only a part of their bytes moved, which many programs do not expect.
bool is_cut_short_by_stop(const SystemCall& call) {
  if (call.number == SYS_recvfrom) return (call.arguments[3] & MSG_WAITALL) != 0;
  if (call.number == SYS_recvmsg) return (call.arguments[2] & MSG_WAITALL) != 0;
  constexpr std::array transfers{SYS_write,   SYS_writev,   SYS_pwritev2, SYS_sendto,
                                 SYS_sendmsg, SYS_sendmmsg, SYS_recvmmsg, SYS_sendfile};
  return std::ranges::count(transfers, call.number) > 0;
}

/// /proc shows a thread's system call only while the thread sleeps. One that feeds a pipe or a socket sleeps again and
/// again, so this looks several times.
std::optional<SystemCall> watch_for_system_call(pid_t process, pid_t thread) {
  constexpr int most_looks = 8;
  auto call = system_call_of(process, thread);
  for (int look = 1; !call && look < most_looks; ++look) {
    std::this_thread::sleep_for(std::chrono::microseconds(20));
    call = system_call_of(process, thread);
  }
  return call;
}

void copy_stack(ThreadSnapshot& thread) {
  thread.stack_start = thread.stack_pointer - red_zone;
  const auto bytes = std::make_unique_for_overwrite<char[]>(most_stack_bytes);
  const iovec here{bytes.get(), most_stack_bytes};
  const iovec there{reinterpret_cast<void*>(thread.stack_start), most_stack_bytes};  // NOLINT(*-no-int-to-ptr)
  thread.stack.assign(bytes.get(), std::max<ssize_t>(0, ::process_vm_readv(thread.id, &here, 1, &there, 1, 0)));
}

#if defined(__x86_64__)
using Registers = user_regs_struct;

void note_registers(const Registers& all, ThreadSnapshot& thread) {
  thread.registers = {all.rax, all.rdx, all.rcx, all.rbx, all.rsi, all.rdi, all.rbp, all.rsp,
                      all.r8,  all.r9,  all.r10, all.r11, all.r12, all.r13, all.r14, all.r15};
  thread.program_counter = all.rip;
}

/// Calls such as epoll_wait fail with EINTR after any stop. This has the kernel restart them instead, as it does the
/// others.
void undo_interruption(pid_t thread, Registers registers) {
  constexpr long restart_unless_handled = 514;  // ERESTARTNOHAND, which only the kernel's own headers have.
  const auto call = static_cast<long>(registers.orig_rax);
  if (call < 0 || call == SYS_close || static_cast<long>(registers.rax) != -EINTR) return;
  registers.rax = -restart_unless_handled;
  ::ptrace(PTRACE_SETREGS, thread, nullptr, &registers);
}
#elif defined(__aarch64__)
using Registers = user_regs_struct;

void note_registers(const Registers& all, ThreadSnapshot& thread) {
  thread.registers.assign(std::begin(all.regs), std::end(all.regs));
  thread.registers.push_back(all.sp);
  thread.program_counter = all.pc;
}

/// On ARM the kernel has decided on the restart before the stop.
void undo_interruption(pid_t /*thread*/, const Registers& /*registers*/) {}
#else
using Registers = std::uint64_t;

void note_registers(Registers /*all*/, ThreadSnapshot& /*thread*/) {}
void undo_interruption(pid_t /*thread*/, Registers /*registers*/) {}
#endif

pid_t tracer_of(pid_t process, pid_t thread) {
  return static_cast<pid_t>(proc::field_in(proc::file_of(process, "status", thread), "TracerPid").value_or(0));
}

/// Returns 0, or the error's number. Another sample by this daemon may be tracing the thread for a moment, and is
/// waited for.
int seize(pid_t process, pid_t thread) {
  // If another sample has just detached, EPERM looks like a real refusal. Each of several samples can cause that once.
  constexpr int most_refusals = 8;
  int error = 0;
  int refusals = 0;
  poll_briefly([&] {
    error = ::ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) == 0 ? 0 : errno;
    if (error != EPERM) return true;
    const pid_t tracer = tracer_of(process, thread);
    const bool is_ours = tracer != 0 && ::access(concat("/proc/self/task/", tracer).c_str(), F_OK) == 0;
    return !is_ours && ++refusals == most_refusals;
  });
  return error;
}

std::string why_untraceable(pid_t process, pid_t thread, int error) {
  if (tracer_of(process, thread) != 0) return "a debugger or tracer is attached";
  const std::string yama(trim(contents_of("/proc/sys/kernel/yama/ptrace_scope").value_or("")));
  return concat(os_error("cannot trace the process", error).cause(),
                yama > "1" ? concat("; kernel.yama.ptrace_scope is ", yama) : "");
}

/// The thread may have stopped for a signal of its own, which it must still get.
void release(pid_t thread) {
  siginfo_t stop{};
  const bool is_signal =
      ::ptrace(PTRACE_GETSIGINFO, thread, nullptr, &stop) == 0 && stop.si_code >> 8 != PTRACE_EVENT_STOP;
  ::ptrace(PTRACE_DETACH, thread, nullptr, static_cast<long>(is_signal ? stop.si_signo : 0));
}

/// The thread has stopped once its registers can be read. waitpid() cannot tell, since the daemon's loop takes all that
/// it reports.
void stop_and_copy(pid_t process, ThreadSnapshot& thread) {
  ::ptrace(PTRACE_INTERRUPT, thread.id, nullptr, nullptr);
  Registers registers{};
  iovec room{&registers, sizeof registers};
  bool has_stopped = false;
  unsigned looks_in_kernel = 0;
  poll_briefly([&] {
    constexpr unsigned most_looks_in_kernel = 30;
    has_stopped = ::ptrace(PTRACE_GETREGSET, thread.id, NT_PRSTATUS, &room) == 0;
    if (has_stopped) return true;
    const char state = proc::stat_of(process, thread.id).state;
    return state == 'X' || state == 'Z' || (state == 'D' && ++looks_in_kernel == most_looks_in_kernel);
  });
  if (!has_stopped) {
    thread = glance_at(process, thread.id);
    return;
  }
  // A 32-bit program has fewer registers, which are not used.
  if (room.iov_len == sizeof registers) note_registers(registers, thread);
  if (!thread.registers.empty()) {
    thread.stack_pointer = thread.registers[stack_pointer_register];
    copy_stack(thread);
    undo_interruption(thread.id, registers);
  }
  release(thread.id);
}

}  // namespace

std::optional<SystemCall> system_call_of(pid_t process, pid_t thread) {
  // The call's number, six arguments, the stack pointer and the program counter.
  constexpr std::size_t word_count = 9;
  std::vector<std::uint64_t> words;
  for (const std::string& word : split(proc::file_of(process, "syscall", thread), ' '))
    words.push_back(std::strtoull(word.c_str(), nullptr, 0));
  if (words.size() != word_count) return std::nullopt;
  return SystemCall{static_cast<long>(words[0]), {words.begin() + 1, words.end() - 2}, words[7], words[8]};
}

ThreadSnapshot glance_at(pid_t process, pid_t thread) {
  proc::Stat stat = proc::stat_of(process, thread);
  ThreadSnapshot snapshot{thread, std::move(stat.name), stat.state};
  const std::string channel = proc::file_of(process, "wchan", thread);
  // A wait for a FUSE server looks like a sleep until the first signal.
  if (channel.starts_with("request_wait_answer")) snapshot.state = 'D';
  if (snapshot.state == 'D' && channel != "0") snapshot.wait_channel = channel;
  return snapshot;
}

ThreadSnapshot look_at(pid_t process, pid_t thread) {
  constexpr int most_glances = 20;
  ThreadSnapshot snapshot = glance_at(process, thread);
  for (int glance = 1; snapshot.state == 'D' && glance < most_glances; ++glance) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    snapshot = glance_at(process, thread);
  }
  return snapshot;
}

ProcessSnapshot take_snapshot(pid_t process, std::span<const pid_t> threads) {
  const pid_t living = proc::living_thread_of(process);
  ProcessSnapshot snapshot{
      .pid = process, .program = module_name(proc::executable_of(living)), .living_thread = living};
  for (const pid_t id : threads) {
    ThreadSnapshot& thread = snapshot.threads.emplace_back(look_at(process, id));
    if (thread.state == 'D' || thread.state == 'Z' || thread.state == 'X') continue;
    const auto call = watch_for_system_call(process, id);
    const bool is_left_alone = call && is_cut_short_by_stop(*call);
    const int error = is_left_alone ? 0 : seize(process, id);
    if (!is_left_alone && error == 0) {
      stop_and_copy(process, thread);
    } else if (call) {
      thread.program_counter = call->program_counter;
      thread.stack_pointer = call->stack_pointer;
      copy_stack(thread);
    } else if (error != ESRCH) {
      snapshot.obstacle = why_untraceable(process, id, error);
    }
  }
  return snapshot;
}

}  // namespace muster::stacks
