// Lets a few go ahead at a time, in the order in which they came.
#pragma once

#include <list>
#include <muster/loop.hpp>

namespace muster::head {

class Turnstile {
 public:
  Turnstile(Loop& loop, std::size_t width) : loop_(loop), width_(width) {}

  /// Calls back from the loop when it is the caller's turn, which lasts until the handle is dropped.
  [[nodiscard]] Handle enter(Callback on_turn) {
    admit_later();
    return std::make_unique<Place>(*this, line_.insert(line_.end(), std::move(on_turn)));
  }

 private:
  /// An entry's callback is emptied when its turn comes, and the entry stays until the turn ends.
  using Line = std::list<Callback>;

  struct Place final : Interface {
    Place(Turnstile& turnstile, Line::iterator position) : owner(turnstile), entry(position) {}
    ~Place() override {
      owner.line_.erase(entry);
      owner.admit_later();
    }
    Turnstile& owner;
    Line::iterator entry;
  };

  void admit_later() {
    admitting_ = loop_.after({}, [this] { admit_one(); });
  }

  void admit_one() {
    auto next = line_.begin();
    for (std::size_t ahead = 0; next != line_.end() && ahead < width_; ++next, ++ahead) {
      if (!*next) continue;
      admit_later();
      return std::exchange(*next, {})();
    }
  }

  Loop& loop_;
  std::size_t width_;
  Line line_;
  Handle admitting_;
};

}  // namespace muster::head
