#include "framework/os/core_dumps.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <muster/text.hpp>

#include "framework/os/proc.hpp"

namespace muster {

namespace {

std::string kernel_setting(std::string_view name) { return proc::value_in_file(concat("/proc/sys/kernel/", name)); }

std::string specifier_value(char letter, const CrashedProcess& process) {
  switch (letter) {
    case '%':
      return "%";
    case 'p':
      return concat(process.pid);
    case 's':
      return concat(process.signal);
    case 'u':
      return concat(::getuid());
    case 'g':
      return concat(::getgid());
    case 'h':
      return kernel_setting("hostname");
    case 'e':
      return process.name;
    default:
      return "*";
  }
}

std::string expand_core_pattern(std::string_view pattern, bool adds_pid, const CrashedProcess& process) {
  if (pattern.starts_with('|') || pattern.starts_with('@'))
    return concat('|', std::filesystem::path(pattern.substr(1, pattern.find(' ') - 1)).filename().string());
  std::string path = pattern.starts_with('/') ? "" : process.directory + '/';
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%') {
      path += pattern[at];
    } else if (++at < pattern.size()) {
      path += specifier_value(pattern[at], process);
      adds_pid = adds_pid && pattern[at] != 'p';
    }
  }
  return adds_pid ? concat(path, '.', process.pid) : path;
}

}  // namespace

std::string place_of_core(const CrashedProcess& process) {
  return expand_core_pattern(kernel_setting("core_pattern"), kernel_setting("core_uses_pid") == "1", process);
}

bool dumps_core(int signal) {
  constexpr std::array signals{SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS};
  return std::ranges::count(signals, signal) > 0;
}

}  // namespace muster
