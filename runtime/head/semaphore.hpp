// A counting semaphore for the loop. Permits are granted in the order in which they were asked for.
#pragma once

#include <list>
#include <muster/loop.hpp>

namespace muster::head {

class Semaphore {
 public:
  Semaphore(Loop& loop, std::size_t permits) : loop_(loop), permits_(permits) {}

  /// Calls back from the loop once the caller has a permit, which it keeps until the handle is dropped.
  [[nodiscard]] Handle acquire(Callback on_acquired) {
    grant_later();
    return std::make_unique<Permit>(*this, queue_.insert(queue_.end(), std::move(on_acquired)));
  }

 private:
  /// An entry's callback is emptied when it is granted a permit, and the entry stays until the permit is returned.
  using Queue = std::list<Callback>;

  struct Permit final : Interface {
    Permit(Semaphore& semaphore, Queue::iterator position) : owner(semaphore), entry(position) {}
    ~Permit() override {
      owner.queue_.erase(entry);
      owner.grant_later();
    }
    Semaphore& owner;
    Queue::iterator entry;
  };

  void grant_later() {
    granting_ = loop_.after({}, [this] { grant_one(); });
  }

  void grant_one() {
    auto next = queue_.begin();
    for (std::size_t ahead = 0; next != queue_.end() && ahead < permits_; ++next, ++ahead) {
      if (!*next) continue;
      grant_later();
      return std::exchange(*next, {})();
    }
  }

  Loop& loop_;
  std::size_t permits_;
  Queue queue_;
  Handle granting_;
};

}  // namespace muster::head
