#include "framework/stacks/support/unwinder.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <cstring>
#include <muster/text.hpp>

#include "framework/stacks/libraries.hpp"

namespace muster::stacks {

namespace {

/// For runaway recursion.
constexpr std::size_t most_frames = 256;

/// What libdw's callbacks get.
struct Walk {
  pid_t process = 0;
  const ThreadSnapshot* thread = nullptr;
  std::vector<Dwarf_Addr> addresses;
};

// ---- Files

bool is_trimmed_away(std::string_view module) {
  return is_c_library(module) || is_communication_library(module) || is_python(module);
}

int find_elf(Dwfl_Module* module, void** walk, const char* path, Dwarf_Addr start, char** file_name, Elf** elf) {
  if (std::string_view(path).starts_with("[vdso")) {
    // This process has the same vDSO, and may not be allowed to read the other's.
    Dwarf_Addr end = 0;
    dwfl_module_info(module, nullptr, nullptr, &end, nullptr, nullptr, nullptr, nullptr);
    *elf = elf_memory(reinterpret_cast<char*>(::getauxval(AT_SYSINFO_EHDR)), end - start);  // NOLINT(*-int-to-ptr)
    return -1;
  }
  // A rank in a container has a root of its own, and a program may have been built anew since it started.
  const std::string own_files = concat("/proc/", static_cast<const Walk*>(*walk)->process);
  std::array<char, PATH_MAX> program{};
  const bool is_program = ::readlink((own_files + "/exe").c_str(), program.data(), program.size() - 1) > 0 &&
                          std::string_view(path) == program.data();
  const std::string file = is_program ? own_files + "/exe" : concat(own_files, "/root", path);
  // Opening a device that the process has mapped might do harm.
  if (struct stat about{}; ::stat(file.c_str(), &about) != 0 || !S_ISREG(about.st_mode)) return -1;
  *file_name = ::strdup(path);
  return ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
}

/// The standard search ends by loading debuginfod's client, which takes longer than all the rest. So it is used only
/// for a file that names its debug file and does not belong to the distribution.
int find_debuginfo(Dwfl_Module* module, void** walk, const char* path, Dwarf_Addr start, const char* file,
                   const char* link, GElf_Word checksum, char** found) {
  const bool is_beside = link != nullptr && !std::string_view(path).starts_with("/usr/lib");
  const auto search = is_beside ? dwfl_standard_find_debuginfo : dwfl_build_id_find_debuginfo;
  return search(module, walk, path, start, file, link, checksum, found);
}

int find_programs_debuginfo(Dwfl_Module* module, void** walk, const char* path, Dwarf_Addr start, const char* file,
                            const char* link, GElf_Word checksum, char** found) {
  if (is_trimmed_away(module_name(path))) return -1;
  return find_debuginfo(module, walk, path, start, file, link, checksum, found);
}

constexpr Dwfl_Callbacks all_files{.find_elf = find_elf, .find_debuginfo = find_debuginfo};
constexpr Dwfl_Callbacks programs_files{.find_elf = find_elf, .find_debuginfo = find_programs_debuginfo};

// ---- Threads

bool read_word(Dwfl* /*session*/, Dwarf_Addr address, Dwarf_Word* word, void* argument) {
  const Walk& walk = *static_cast<const Walk*>(argument);
  const Bytes& stack = walk.thread->stack;
  const Dwarf_Addr offset = address - walk.thread->stack_start;
  if (offset < stack.size() && offset + sizeof *word <= stack.size())
    return std::memcpy(word, &stack[offset], sizeof *word) != nullptr;
  // Beyond the copy, the running process is read. The frames above a large local array seldom change.
  const iovec here{word, sizeof *word};
  const iovec there{reinterpret_cast<void*>(address), sizeof *word};  // NOLINT(performance-no-int-to-ptr)
  return ::process_vm_readv(walk.process, &here, 1, &there, 1, 0) == sizeof *word;
}

bool set_registers(Dwfl_Thread* state, void* argument) {
  const ThreadSnapshot& thread = *static_cast<const Walk*>(argument)->thread;
  dwfl_thread_state_register_pc(state, thread.program_counter);
#if defined(__x86_64__)
  // The rule that unwinds a PLT entry reads the program counter as a register.
  constexpr int rip = 16;
  dwfl_thread_state_registers(state, rip, 1, &thread.program_counter);
#endif
  if (thread.registers.empty())
    return dwfl_thread_state_registers(state, stack_pointer_register, 1, &thread.stack_pointer);
  return dwfl_thread_state_registers(state, 0, static_cast<unsigned>(thread.registers.size()), thread.registers.data());
}

constexpr Dwfl_Thread_Callbacks from_snapshot{
    .next_thread = [](Dwfl* /*session*/, void* /*walk*/, void** /*of_thread*/) { return 0; },
    .get_thread = [](Dwfl* /*session*/, pid_t /*id*/, void* walk,
                     void** of_thread) { return (*of_thread = walk) != nullptr; },
    .memory_read = read_word,
    .set_initial_registers = set_registers};

int note_frame(Dwfl_Frame* frame, void* argument) {
  auto& addresses = static_cast<Walk*>(argument)->addresses;
  Dwarf_Addr address = 0;
  bool is_exact = false;
  if (!dwfl_frame_pc(frame, &address, &is_exact)) return DWARF_CB_ABORT;
  // A return address may already belong to the next line.
  addresses.push_back(is_exact ? address : address - 1);
  return addresses.size() < most_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/// Null if the process has gone.
std::shared_ptr<Dwfl> open_session(Walk& walk, const Dwfl_Callbacks& files) {
  std::shared_ptr<Dwfl> session(dwfl_begin(&files), dwfl_end);
  if (dwfl_linux_proc_report(session.get(), walk.process) != 0 || dwfl_report_end(session.get(), nullptr, nullptr) != 0)
    return nullptr;
  const auto tell_module = [](Dwfl_Module* /*module*/, void** own, const char* /*path*/, Dwarf_Addr /*start*/,
                              void* argument) -> int {
    *own = argument;
    return DWARF_CB_OK;
  };
  dwfl_getmodules(session.get(), tell_module, &walk, 0);
  return dwfl_attach_state(session.get(), nullptr, walk.process, &from_snapshot, &walk) ? session : nullptr;
}

}  // namespace

std::vector<Frames> Unwinder::unwind(const ProcessSnapshot& process) {
  std::vector<Frames> all;
  Walk walk{process.living_thread};
  std::shared_ptr<Dwfl> session;
  for (const ThreadSnapshot& thread : process.threads) {
    Frames& frames = all.emplace_back();
    if (thread.program_counter == 0) continue;
    if (!session) session = open_session(walk, lines_ == Lines::all ? all_files : programs_files);
    if (!session) continue;
    walk.thread = &thread;
    dwfl_getthread_frames(session.get(), thread.id, note_frame, &walk);
    for (const Dwarf_Addr address : std::exchange(walk.addresses, {}))
      std::ranges::copy(frames_at(session, address), std::back_inserter(frames));
  }
  return all;
}

const Frames& Unwinder::frames_at(const std::shared_ptr<Dwfl>& session, Dwarf_Addr address) {
  Dwfl_Module* module = dwfl_addrmodule(session.get(), address);
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  const char* mapped = dwfl_module_info(module, nullptr, &start, &end, nullptr, nullptr, nullptr, nullptr);
  if (mapped == nullptr || address < start || address >= end) return unknown_;
  // libdw puts the process's id into the vDSO's name.
  const std::string path = std::string_view(mapped).starts_with("[vdso") ? "[vdso]" : mapped;
  const std::string name = module_name(path);
  const bool with_lines = lines_ == Lines::all || (lines_ == Lines::of_program && !is_trimmed_away(name));
  return modules_.try_emplace({path, end - start}, session, module, name, with_lines)
      .first->second.frames_at(address - start);
}

}  // namespace muster::stacks
