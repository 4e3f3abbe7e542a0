#include "framework/os/cgroups.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <csignal>

#include "framework/os/proc.hpp"
#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"

namespace muster {

namespace {

constexpr std::string_view cgroup_mount = "/sys/fs/cgroup";
constexpr std::string_view ranks_prefix = "muster.rank.";
/// Where the delegated cgroup's own processes are while it hands the memory controller down.
constexpr std::string_view others_leaf = "/muster.others";

/// A line of /proc/self/cgroup is ID:CONTROLLERS:PATH, and that of version 2 has no controllers. Empty if no line has
/// exactly these.
std::string own_path_in_hierarchy(std::string_view controllers) {
  for (const std::string& line : split(contents_of("/proc/self/cgroup").value_or(""), '\n')) {
    const std::string_view fields = std::string_view(line).substr(line.find(':') + 1);
    const auto colon = fields.find(':');
    if (colon != std::string_view::npos && fields.substr(0, colon) == controllers)
      return std::string(fields.substr(colon + 1));
  }
  return {};
}

std::vector<std::string> members_of(const std::string& cgroup) {
  return split(trim(contents_of(cgroup + "/cgroup.procs").value_or("")), '\n');
}

/// Processes may be born meanwhile, so `is_done` gets a few tries.
bool move_members(const std::string& from, const std::string& to, const std::function<bool()>& is_done) {
  constexpr int most_rounds = 5;
  for (int round = 0; round < most_rounds; ++round) {
    for (const std::string& process : members_of(from)) write_setting(to + "/cgroup.procs", process);
    if (is_done()) return true;
  }
  return false;
}

/// Also removes the cgroups that its members have made inside it, as a nested run does. A cgroup with processes stays.
void remove_cgroup(const std::string& cgroup) {
  if (::rmdir(cgroup.c_str()) == 0 || errno != EBUSY) return;
  for (const std::string& name : entries_of(cgroup)) remove_cgroup(concat(cgroup, '/', name));
  ::rmdir(cgroup.c_str());
}

/// Write access does not prove delegation: root may write anywhere, and a user in all units of their own systemd, also
/// where systemd or Slurm expects to be the only writer. Only the system's manager marks what it has delegated. A scope
/// of the user's own systemd counts without that mark, since systemd never starts another process in a scope.
bool is_delegated(const std::string& cgroup) {
  if (::access((cgroup + "/cgroup.procs").c_str(), W_OK) != 0 || ::access(cgroup.c_str(), W_OK) != 0) return false;
  if (cgroup.find("slurmstepd") != std::string::npos) return false;
  if (::access("/run/systemd/system", F_OK) != 0) return true;
  if (::geteuid() == 0) return ::getxattr(cgroup.c_str(), "trusted.delegate", nullptr, 0) > 0;
  return cgroup.find("/user@") == std::string::npos || cgroup.ends_with(".scope");
}

}  // namespace

std::string own_cgroup() {
  if (::access(concat(cgroup_mount, "/cgroup.controllers").c_str(), F_OK) != 0) return {};
  const std::string path = own_path_in_hierarchy("");
  return path.empty() ? "" : concat(cgroup_mount, path == "/" ? "" : path.c_str());
}

std::string own_memory_cgroup_v1() {
  const std::string path = own_path_in_hierarchy("memory");
  if (path.empty() || path == "/") return {};
  const std::string mount = concat(cgroup_mount, "/memory");
  const std::string folder = mount + path;
  // A container has its own cgroup mounted as the root.
  return ::access(folder.c_str(), F_OK) == 0 ? folder : mount;
}

// ---- A rank's cgroup

Cgroup::~Cgroup() { remove_cgroup(path_); }

bool Cgroup::limit_memory(std::uint64_t bytes) const {
  // The file is missing where there is no swap.
  write_setting(path_ + "/memory.swap.max", "0");
  return write_setting(path_ + "/memory.oom.group", "1") && write_setting(path_ + "/memory.max", std::to_string(bytes));
}

std::uint64_t Cgroup::count_of(std::string_view event) const {
  return proc::field_in_file(path_ + "/memory.events", event).value_or(0);
}

bool Cgroup::kill_members() const {
  if (proc::field_in_file(path_ + "/cgroup.events", "populated").value_or(0) == 0) return false;
  // Linux has this file since 5.14.
  if (write_setting(path_ + "/cgroup.kill", "1")) return true;
  for (const std::string& member : members_of(path_)) {
    // A member in another PID namespace is listed as 0.
    if (const pid_t process = whole_number<pid_t>(member).value_or(0); process > 0) ::kill(process, SIGKILL);
  }
  return true;
}

// ---- The delegated cgroup

std::unique_ptr<DelegatedCgroup> DelegatedCgroup::open() {
  std::string path = own_cgroup();
  if (path.ends_with(others_leaf)) path.resize(path.size() - others_leaf.size());
  if (path.empty() || !is_delegated(path)) return nullptr;
  Descriptor lock(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (::flock(lock.get(), LOCK_SH | LOCK_NB) != 0) return nullptr;
  return std::make_unique<DelegatedCgroup>(std::move(path), std::move(lock));
}

DelegatedCgroup::~DelegatedCgroup() {
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) return;
  // Daemons that were killed have left their ranks' cgroups behind.
  for (const std::string& name : entries_of(path_)) {
    if (name.starts_with(ranks_prefix)) remove_cgroup(concat(path_, '/', name));
  }
  const std::string leaf = concat(path_, others_leaf);
  if (::access(leaf.c_str(), F_OK) == 0 && write_setting(path_ + "/cgroup.subtree_control", "-memory"))
    move_members(leaf, path_, [&] { return ::rmdir(leaf.c_str()) == 0; });
}

void DelegatedCgroup::hand_down_memory() const {
  const auto enable = [this] { return write_setting(path_ + "/cgroup.subtree_control", "+memory"); };
  if (enable() || errno != EBUSY) return;
  const std::string leaf = concat(path_, others_leaf);
  ::mkdir(leaf.c_str(), 0755);
  move_members(path_, leaf, enable);
}

std::unique_ptr<Cgroup> DelegatedCgroup::add(const std::string& name) const {
  std::string path = concat(path_, '/', ranks_prefix, name);
  return ::mkdir(path.c_str(), 0755) == 0 ? std::make_unique<Cgroup>(std::move(path)) : nullptr;
}

}  // namespace muster
