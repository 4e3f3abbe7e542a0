// Gets a Python process's own frames from py-spy, which knows each version's interpreter.
#pragma once

#include <muster/descriptor.hpp>

#include "framework/stacks/stack.hpp"

namespace muster::stacks {

struct PythonThread {
  /// 0 if py-spy cannot tell.
  pid_t id = 0;
  std::string name;
  Frames frames;
};

/// One run of py-spy, so that those for all ranks can run at once.
class PySpy {
 public:
  /// Starts py-spy, which is looked for in the caller's PATH.
  explicit PySpy(pid_t process);

  /// Waits for py-spy. Throws an Error that says why if it gives no frames.
  std::vector<PythonThread> threads();

 private:
  void start();
  std::string await_output();

  pid_t process_;
  pid_t child_ = 0;
  int start_error_ = 0;
  Descriptor output_;
};

}  // namespace muster::stacks
