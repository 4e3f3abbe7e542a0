// Accepts the user's own clients and hands them to a head, as far as its descriptors allow.
//
// A DVM has two listeners. One takes the clients that may stay for long, as those of jobs do. When it is full they wait
// in the kernel's backlog, which costs the head nothing. Control commands have the other, so they always get in.
#pragma once

#include <memory>
#include <muster/descriptor.hpp>

#include "runtime/head/head.hpp"

namespace muster::cli {

class ClientListener {
 public:
  struct Capacities {
    std::size_t jobs;
    std::size_t control;
  };
  /// Shares out the descriptors that are left when the head has enough for itself, its host's ranks and its links.
  static Capacities capacities(mca::Registry& registry, daemon::Machine& machine, const head::Setup& setup);

  /// `on_full` is called the first time that a client has to wait.
  ClientListener(Loop& loop, head::Head& head, Descriptor listener, std::size_t capacity, Callback on_full = {});

 private:
  void watch();
  void admit();
  void pause();

  Loop& loop_;
  head::Head& head_;
  Descriptor listener_;
  std::size_t capacity_;
  Callback on_full_;
  /// Each client's connection counts itself here for as long as it lives.
  std::shared_ptr<std::size_t> client_count_ = std::make_shared<std::size_t>();
  /// A descriptor that is closed just before accept(), in case the ranks have taken all others.
  Descriptor spare_;
  Handle wait_;
};

}  // namespace muster::cli
