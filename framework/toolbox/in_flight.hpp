// Keeps any number of timers, inquiries and surveys going, each until it is over.
#pragma once

#include <list>
#include <muster/interface.hpp>

namespace muster {

class InFlight {
 public:
  /// `start` gets a callback that drops the handle that `start` returns.
  template <class Start>
  void add(Start start) {
    auto entry = handles_.emplace(handles_.end());
    *entry = start(Callback([this, entry] { handles_.erase(entry); }));
  }

 private:
  std::list<Handle> handles_;
};

}  // namespace muster
