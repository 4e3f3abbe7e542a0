// One run of srun: what its tasks say, and how each of them ends.
#pragma once

#include <deque>
#include <unordered_map>

#include "framework/toolbox/lifetime.hpp"
#include "srun.hpp"

namespace muster::slurm {

class Step final : public Agents {
 public:
  Step(Context& context, SrunSettings settings, DaemonLaunch launch, StepPlm::SignalHandler on_signal);

  void reported(std::size_t /*host*/) override {}
  std::string abandon(std::size_t host) override;

 private:
  struct Ending {
    std::size_t host;
    LaunchStep step;
    Error why;
  };

  void probe_and_start();
  void start();
  void fail_to_start(const Error& error);
  bool read_errors();
  void on_line(std::string line);
  void on_task_end(const std::string& node, const std::string& status, std::string_view label);
  std::string said_after(std::string_view label) const;
  void on_srun_exit(const Exit& exit);
  void end_all(const Error& why);
  void end(const std::string& name, LaunchStep step, const Error& why);
  void tell_soon();
  void tell_endings();

  Context& context_;
  SrunSettings settings_;
  DaemonLaunch launch_;
  StepPlm::SignalHandler on_signal_;
  std::unordered_map<std::string, std::size_t> running_;
  std::vector<Ending> endings_;
  std::string line_;
  std::deque<std::string> lines_;
  std::unique_ptr<Process> probe_;
  /// Keeps a step that has no command alive.
  Descriptor input_;
  Descriptor errors_;
  std::unique_ptr<Process> srun_;
  Handle watch_;
  Handle tell_timer_;
  Lifetime lifetime_;
};

}  // namespace muster::slurm
