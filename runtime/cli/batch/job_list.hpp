// A batch's jobs, from a file or a template. They are parsed again when their turn comes, so that a million take little
// room.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "framework/mca/registry.hpp"
#include "framework/toolbox/text_file.hpp"
#include "runtime/cli/batch/graph.hpp"
#include "runtime/cli/batch/template.hpp"
#include "runtime/cli/options/command_line.hpp"
#include "runtime/protocol/client.hpp"

namespace muster::cli {

class JobList {
 public:
  /// Reads and checks the jobs, or throws a usage error at the first bad one.
  JobList(mca::Registry& registry, CommandLine batch);
  JobList(const JobList&) = delete;
  JobList& operator=(const JobList&) = delete;
  ~JobList() = default;

  std::size_t size() const { return template_ ? template_->size() : lines_.size(); }
  /// From 1. A template's jobs count as its lines.
  std::size_t line_of(std::size_t job) const { return template_ ? job + 1 : lines_[job].number; }
  std::optional<std::size_t> job_on(std::size_t line) const;
  /// What a job is known by in the log.
  std::string text_of(std::size_t job) const;
  /// The --name in a text from the log, which may match no present job; empty for none.
  std::string name_in(std::string_view text) const;
  /// "FILE:LINE", or for a template "line LINE".
  std::string place_of(std::size_t job) const;

  Graph& graph() { return graph_; }
  /// The first job of each different placement. Only the head can tell whether a placement fits the hosts.
  const std::vector<std::size_t>& samples() const { return samples_; }
  /// The hosts that the batch names, or else every host that some job would run on by itself.
  std::vector<Host> hosts() const;
  /// The most jobs that one GPU can keep running; 0 if none asks for devices.
  std::uint32_t jobs_per_gpu() const { return jobs_per_gpu_; }

  struct Parsed {
    protocol::client::Submit submit;
    OutputStyle style;
    std::string name;
    std::vector<std::string> after;
    bool uses_shell = false;
  };
  Parsed parse(std::size_t job) const;

 private:
  void check_all();
  void warn_of_operator(const std::string& place, const std::string& word);
  CommandLine line_for(std::size_t job) const;
  Parsed parse_line(CommandLine line) const;

  mca::Registry& registry_;
  CommandLine batch_;
  std::string name_;
  std::vector<TextLine> lines_;
  std::optional<Template> template_;
  Graph graph_{[this](Graph::Job job) { return place_of(job); }};
  std::vector<std::size_t> samples_;
  std::uint32_t jobs_per_gpu_ = 0;
  bool has_warned_ = false;
};

}  // namespace muster::cli
