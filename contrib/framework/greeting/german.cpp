// A component that is asked first, and may decline.
#include "greeting.hpp"

namespace {

class German final : public Greeting {
 public:
  explicit German(muster::Context& context) : language_(context.environment().get("LANGUAGE").value_or("")) {}

  muster::Refusal unavailable() override {
    if (language_.starts_with("de")) return std::nullopt;
    return "LANGUAGE is not de";
  }

  std::string greet(unsigned rank) override { return muster::concat("hallo, Rang ", rank); }

 private:
  std::string language_;
};

}  // namespace

MUSTER_COMPONENT(greeting, german, German, .priority = 20, .summary = "greets in German");
