// What a daemon needs of its host besides components. The simulator supplies its own.
#pragma once

#include <memory>
#include <muster/job.hpp>
#include <muster/process.hpp>

#include "framework/hardware/hardware.hpp"
#include "framework/os/core_dumps.hpp"
#include "framework/os/offload.hpp"
#include "framework/os/ports.hpp"
#include "framework/stacks/sampler.hpp"
#include "runtime/daemon/confinement.hpp"
#include "runtime/daemon/scratch.hpp"
#include "runtime/protocol/job_spec.hpp"

namespace muster::daemon {

/// One rank's standard input, output and error.
class RankStreams : public Interface {
 public:
  struct Options {
    bool input = false;
    bool merge_error = false;
    /// Pass an unfinished line on after a moment, and not only at the end.
    bool show_unfinished = false;
    /// Give the rank a pty of this size, if it has one.
    std::uint16_t rows = 0;
    std::uint16_t columns = 0;
    /// What an output pipe is enlarged to once the rank fills it.
    std::size_t busy_pipe = 0;
    /// One terminal serves all three streams, and each byte is passed on at once.
    bool interactive = false;
  };

  /// None is called from inside a member.
  struct Handlers {
    /// Asked before each read: about how much may be read. After a 0, nothing is read until resume().
    std::function<std::size_t()> may_read;
    /// Gets whole lines, with the exceptions that Options and protocol::Output name.
    std::function<void(protocol::Stream, Buffer)> on_output;
    /// All output has been passed on.
    Callback on_ended;
    /// One block of input has been taken, or dropped because the rank has closed its end.
    Callback on_fed;
  };

  /// Adds the rank's ends of the streams to its command. launched() closes the daemon's copies of them.
  virtual void connect(Command& command) = 0;
  virtual void launched() = 0;

  virtual void resume() = 0;
  /// For when the rank and its strays are gone: passes on the output that is left, and ends.
  virtual void drain() = 0;
  /// An empty block ends the input.
  virtual void feed(Buffer block) = 0;
  /// Does nothing unless the rank has a pty.
  virtual void resize(std::uint16_t /*rows*/, std::uint16_t /*columns*/) {}
};

class Machine : public Interface {
 public:
  virtual Hardware& hardware() = 0;
  virtual pid_t pid() const = 0;
  virtual std::uint64_t descriptor_limit() const = 0;
  virtual const Scratch& scratch() const = 0;
  /// Does work that may block, beside the loop. See muster::offload().
  [[nodiscard]] virtual Handle offload(const BlockingWork& work, std::function<void(Result<Bytes>)> done) = 0;
  /// The path whose file server keeps a launch agent from starting, if any.
  virtual std::string awaited_by_agent() const { return {}; }
  /// Throws if a rank could not work there. It may block, so offload it.
  virtual void check_directory(const std::string& path) const = 0;

  /// These four are as in framework/os/ports.hpp.
  virtual ReservedPort reserve_port(std::uint32_t random) = 0;
  virtual std::vector<std::string> outward_addresses() const = 0;
  [[nodiscard]] virtual Handle answer_trials(std::uint16_t port) = 0;
  virtual IdSet answering_among(const std::vector<std::string>& candidates, std::uint16_t port) const = 0;

  virtual std::unique_ptr<RankStreams> open_streams(RankStreams::Options options, RankStreams::Handlers handlers) = 0;
  virtual bool any_group_lives(const IdSet& process_groups) const = 0;
  virtual std::unique_ptr<Confinement> confine(Confinement::Options options) = 0;
  virtual stacks::Sampler& sampler() = 0;

  /// These are as in memory.hpp, core_dumps.hpp and proc.hpp.
  virtual std::uint64_t usable_memory() const = 0;
  [[nodiscard]] virtual Handle expose_new_children() = 0;
  virtual void expose_child(pid_t child) = 0;
  virtual std::string place_of_core(const CrashedProcess& process) const = 0;
  virtual Usage usage_of_tree(pid_t process) const = 0;
  virtual std::string executable_of(pid_t process) const = 0;
};

inline BlockingWork directory_check(const Machine& machine, const std::string& path, Duration limit = {}) {
  auto check = [&machine, path] {
    machine.check_directory(path);
    return Bytes();
  };
  return {check, path, limit};
}

}  // namespace muster::daemon
