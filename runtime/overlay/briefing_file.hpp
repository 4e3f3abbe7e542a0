// A briefing in a shared folder, for launch agents that pass no input on.
//
// A child process writes the file, waits for its socket to close, and removes the file. So the loop never waits for the
// file server, and the key is taken away even if this process is killed.
#pragma once

#include <muster/descriptor.hpp>

#include "framework/mca/registry.hpp"

namespace muster::overlay {

class BriefingFile {
 public:
  struct Handlers {
    /// With the reason, if the file could not be written. Not called after remove().
    std::function<void(const std::optional<Error>& failure)> on_written;
    /// The child has ended.
    Callback on_gone;
  };

  /// Throws if there is no folder for the file, or the child cannot be started.
  BriefingFile(mca::Registry& registry, BytesView briefing, Handlers handlers);

  const std::string& path() const { return path_; }
  void remove();

  /// For the daemon. Throws unless the file is this user's alone.
  static Descriptor open(const std::string& path);
  /// Sets an alarm that ends this process, since nobody else may be left to end a wait for a dead file server.
  static void limit_wait();

 private:
  void read_outcome();

  std::string path_;
  Handlers handlers_;
  std::unique_ptr<Process> child_;
  Descriptor socket_;
  Handle reading_;
};

}  // namespace muster::overlay
