// For components that run where the children are not Muster's to reap: in an application, or on virtual time.
#pragma once

#include <muster/error.hpp>
#include <muster/process.hpp>

namespace muster {

class NoProcesses : public Processes {
 public:
  std::unique_ptr<Process> spawn(const Command& /*command*/, ExitHandler /*on_exit*/) override { throw refusal(); }
  std::unique_ptr<Process> adopt(pid_t /*child*/, ExitHandler /*on_exit*/) override { throw refusal(); }

 private:
  static Error refusal() { return Error("a component cannot start processes here"); }
};

}  // namespace muster
