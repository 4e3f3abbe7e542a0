// For an object that calls handlers which may drop it.
#pragma once

#include <memory>

namespace muster {

/// As a member: `const auto alive = lifetime_.watch(); handler(); if (alive.expired()) return;`
class Lifetime {
 public:
  using Watch = std::weak_ptr<const void>;

  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  Watch watch() const { return token_; }

 private:
  std::shared_ptr<const void> token_ = std::make_shared<char>();
};

}  // namespace muster
