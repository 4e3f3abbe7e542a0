// The hosts and slots that a scheduler lists, for the ras components.
#pragma once

#include <muster/ras.hpp>
#include <muster/rmaps.hpp>
#include <unordered_map>

#include "framework/toolbox/host_pattern.hpp"
#include "framework/toolbox/text_file.hpp"
#include "framework/toolbox/words.hpp"

namespace muster {

/// Each host once, in the order of first mention, with its slots added up.
class SlotTally {
 public:
  /// Throws for a bad name or count.
  void add(const std::string& name, std::string_view count) {
    check_name(name, "host", "._-:");
    const std::uint32_t slots = parse_number(count, concat("the slots of ", name), 1, max_ranks);
    const auto [entry, is_new] = index_.try_emplace(name, hosts_.size());
    if (is_new) hosts_.push_back({.name = name, .slots_are_limit = true});
    Host& host = hosts_[entry->second];
    host.slots = std::min(host.slots + slots, max_ranks);
  }

  const std::vector<Host>& hosts() const { return hosts_; }

 private:
  std::vector<Host> hosts_;
  std::unordered_map<std::string, std::size_t> index_;
};

/// The parts of a text between its spaces and tabs.
inline std::vector<std::string> fields_of(std::string text) {
  std::ranges::replace(text, '\t', ' ');
  auto fields = split(text, ' ');
  std::erase(fields, "");
  return fields;
}

/// For a file that names a host once for each slot.
inline void add_one_slot(SlotTally& tally, const std::string& line) { tally.add(line, "1"); }

/// Reads the file that `variable` names. `add_line` gets each line that is not blank, trimmed, and its errors get the
/// line's place.
inline std::vector<Host> read_allocation(const std::string& path, std::string_view variable,
                                         void (*add_line)(SlotTally&, const std::string&)) {
  constexpr std::size_t max_file_bytes = 256 << 20;
  SlotTally tally;
  for (const TextLine& line : read_lines(path, variable, max_file_bytes)) {
    try {
      if (const std::string text(trim(line.text)); !text.empty()) add_line(tally, text);
    } catch (const Error& error) {
      throw error.at(concat(path, ':', line.number));
    }
  }
  if (tally.hosts().empty()) throw Error(concat(variable, " names no host")).at(path);
  return tally.hosts();
}

/// "12", or "12.3" for an array's task, which shares its job's number. `job` and `task` name the scheduler's variables.
/// Outside an array, the task's is 0 or "undefined".
inline std::string id_of_job(const Environment& environment, std::string_view job, std::string_view task) {
  const auto index = whole_number<std::uint64_t>(environment.get(task).value_or("")).value_or(0);
  return environment.get(job).value_or("") + (index > 0 ? concat('.', index) : "");
}

}  // namespace muster
