// A standing head as its client sees it, apart from their connection: whether it answers, and how it has ended.
#pragma once

#include <muster/descriptor.hpp>
#include <muster/loop.hpp>
#include <optional>
#include <string>

namespace muster::cli {

class DvmHead {
 public:
  /// The DVM's files are held open, so that they stay this DVM's even if a new DVM takes its name.
  struct Files {
    std::string name;
    /// The file of the socket for control commands.
    Descriptor control;
    Descriptor log;
    /// The abstract socket that stands in for `control` if that file is gone.
    std::string fallback_address;

    std::string control_address() const { return control ? concat("/proc/self/fd/", control.get()) : fallback_address; }
  };

  /// The first words of the keeper's log message about a plugin that has blocked or ended the head.
  static constexpr std::string_view blame_mark = "the head on host ";

  DvmHead(Loop& loop, Files files) : loop_(loop), files_(std::move(files)) {}

  /// Adds to `why` that the head does not answer, where its log is, and how to end it.
  Error stuck(const Error& why, pid_t head) const;
  /// Calls back when the head and its keeper have exited: with nothing if they stopped in good order.
  void when_gone(const std::function<void(const std::optional<Error>& death)>& callback);

 private:
  Loop& loop_;
  Files files_;
  Handle next_look_;
};

struct DvmConnection {
  Descriptor socket;
  DvmHead::Files files;
};

}  // namespace muster::cli
