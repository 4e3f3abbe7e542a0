// One rank's socket: requests in, replies out.
#pragma once

#include <muster/descriptor.hpp>
#include <muster/loop.hpp>
#include <string>

#include "request.hpp"

namespace muster::simple {

class RankSocket {
 public:
  struct Handlers {
    /// May throw, to the same effect as a malformed request.
    std::function<void(const SimpleRequest&)> on_request;
    /// The rank broke the protocol, and the socket has been closed.
    std::function<void(const Error&)> on_fault;
    /// The daemon ran out of memory, and the socket has been closed.
    Callback on_out_of_memory;
  };

  RankSocket(Loop& loop, Handlers handlers);

  /// The rank's end.
  int far_end() const { return far_.get(); }
  void close_far_end() { far_ = {}; }

  /// The version of PMI that the last request was in.
  int version() const { return version_; }

  /// Throws if a reply is owed already, so each rank has one open request at most.
  void owe_reply();
  void reply(const std::string& text);
  void skip_reply() { owes_reply_ = false; }
  /// Handles what the rank sent before it exited, and closes.
  void finish();

 private:
  /// Returns whether there may be more.
  bool receive();
  void close();

  Handlers handlers_;
  Descriptor near_;
  Descriptor far_;
  Handle watch_;
  std::string input_;
  int version_ = 1;
  bool owes_reply_ = false;
};

}  // namespace muster::simple
