#include "runtime/cli/batch/successes.hpp"

#include <filesystem>

namespace muster::cli {

void SuccessFinder::take(const json::Attempt& attempt) {
  ++now_;
  if (!results_.empty() && attempt.output.starts_with(results_)) {
    if (const Time earlier = std::exchange(last_in_folder_[attempt.output], now_)) put_aside_.insert(earlier);
  }
  if (const auto job = jobs_.job_on(attempt.line); job && jobs_.text_of(*job) == attempt.command) {
    times_[*job] = attempt.failure ? 0 : now_;
  } else if (attempt.failure) {
    moved_[attempt.command].erase(attempt.line);
  } else {
    moved_[attempt.command][attempt.line] = {now_, std::filesystem::path(attempt.output).filename()};
  }
}

Successes SuccessFinder::conclude() {
  Successes successes{std::vector<bool>(jobs_.size())};
  // Of each text, the oldest success first, with its line.
  std::unordered_map<std::string_view, std::map<Time, std::size_t>> unclaimed;
  for (auto& [text, lines] : moved_) {
    std::erase_if(lines, [this](const auto& entry) { return put_aside_.contains(entry.second.time); });
    for (const auto& [line, moved] : lines) {
      successes.stray_folders.insert(moved.folder);
      unclaimed[text][moved.time] = line;
    }
  }
  for (std::size_t job = 0; job < jobs_.size(); ++job) {
    Time& time = times_[job];
    if (put_aside_.contains(time)) time = 0;
    const auto match = time != 0 || unclaimed.empty() ? unclaimed.end() : unclaimed.find(jobs_.text_of(job));
    if (match != unclaimed.end() && !match->second.empty())
      time = match->second.extract(std::prev(match->second.end())).key();
    successes.done[job] = time != 0;
  }
  for (const auto& [text, lines] : unclaimed) {
    const std::string name = lines.empty() ? "" : jobs_.name_in(text);
    if (name.empty()) continue;
    const Error why("its result gives way to that of a later run under its name");
    for (const auto& [time, line] : lines) successes.replaced[name].push_back({line, std::string(text), 0, {}, why});
  }
  jobs_.graph().withdraw_outdated(successes.done, times_);
  return successes;
}

}  // namespace muster::cli
