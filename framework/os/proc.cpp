#include "framework/os/proc.hpp"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <muster/text.hpp>

#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::proc {

namespace {

/// For kernels that are built without CONFIG_PROC_CHILDREN.
std::vector<pid_t> scan_for_children(pid_t process) {
  auto all = ids_among(entries_of("/proc"));
  std::erase_if(all, [process](pid_t other) { return stat_of(other).parent != process; });
  return all;
}

}  // namespace

std::string file_of(pid_t process, std::string_view name, pid_t thread) {
  return contents_of(concat("/proc/", process, thread != 0 ? concat("/task/", thread) : "", '/', name)).value_or("");
}

std::optional<std::uint64_t> field_in(std::string_view text, std::string_view name) {
  for (const std::string& line : split(text, '\n')) {
    if (!line.starts_with(name) || line.find_first_of(": ") != name.size()) continue;
    const std::string_view value = trim(std::string_view(line).substr(name.size() + 1));
    return whole_number<std::uint64_t>(value.substr(0, value.find(' ')));
  }
  return std::nullopt;
}

std::optional<std::uint64_t> field_in_file(const std::string& path, std::string_view name) {
  return field_in(contents_of(path).value_or(""), name);
}

std::string value_in_file(const std::string& path) { return std::string(trim(contents_of(path).value_or(""))); }

std::vector<pid_t> ids_among(const std::vector<std::string>& words) {
  std::vector<pid_t> ids;
  for (const std::string& word : words) {
    if (const auto id = whole_number<pid_t>(word)) ids.push_back(*id);
  }
  return ids;
}

Stat stat_of(pid_t process, pid_t thread) {
  // Positions among the fields after the name, which may itself hold spaces and brackets.
  enum Position : std::uint8_t {
    state = 0,
    parent = 1,
    user_time = 11,
    system_time,
    childrens_user_time,
    childrens_system_time
  };
  const std::string text = file_of(process, "stat", thread);
  const auto name_start = text.find('(') + 1;
  const auto name_end = text.rfind(')');
  const auto fields = split(trim(std::string_view(text).substr(name_end + 1)), ' ');
  if (fields.size() <= childrens_system_time) return {};
  const auto number = [&](Position position) { return whole_number<std::int64_t>(fields[position]).value_or(0); };
  const Duration tick = Duration(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK);
  return {text.substr(name_start, name_end - name_start), fields[state][0], static_cast<pid_t>(number(parent)),
          tick * (number(user_time) + number(system_time)),
          tick * (number(childrens_user_time) + number(childrens_system_time))};
}

std::vector<pid_t> threads_of(pid_t process) { return ids_among(entries_of(concat("/proc/", process, "/task"))); }

pid_t living_thread_of(pid_t process) {
  if (stat_of(process, process).state != 'Z') return process;
  const auto threads = threads_of(process);
  return threads.size() > 1 ? threads[1] : process;
}

std::vector<pid_t> children_of(pid_t process) {
  if (::access("/proc/thread-self/children", F_OK) != 0) return scan_for_children(process);
  std::string all;
  for (const pid_t thread : threads_of(process)) all += file_of(process, "children", thread);
  return ids_among(split(all, ' '));
}

std::vector<pid_t> tree_of(pid_t process) {
  std::vector<pid_t> tree{process};
  for (std::size_t next = 0; next < tree.size(); ++next)
    std::ranges::copy(children_of(tree[next]), std::back_inserter(tree));
  return tree;
}

Usage usage_of_tree(pid_t process) {
  Usage usage;
  for (const pid_t member : tree_of(process)) {
    const Stat stat = stat_of(member);
    usage = {usage.cpu_time + stat.cpu_time + stat.childrens_cpu_time,
             std::max(usage.peak_bytes, peak_bytes_of(member))};
  }
  return usage;
}

std::uint64_t peak_bytes_of(pid_t process) { return field_in(file_of(process, "status"), "VmHWM").value_or(0) << 10; }

std::uint64_t file_offsets_of(pid_t process) {
  std::uint64_t sum = 0;
  for (const std::string& descriptor : entries_of(concat("/proc/", process, "/fdinfo")))
    sum += field_in(file_of(process, "fdinfo/" + descriptor), "pos").value_or(0);
  return sum;
}

std::string executable_of(pid_t process) {
  std::string path(PATH_MAX, '\0');
  path.resize(std::max<ssize_t>(0, ::readlink(concat("/proc/", process, "/exe").c_str(), path.data(), path.size())));
  return path;
}

}  // namespace muster::proc
