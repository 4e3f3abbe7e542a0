// A component with a parameter, greeting_english_word.
#include <array>

#include "greeting.hpp"

namespace {

constexpr muster::Parameter word{
    .name = "word", .type = muster::Parameter::Type::string, .default_value = "hello", .help = "What to say"};
constexpr std::array parameters{word};

class English final : public Greeting {
 public:
  explicit English(muster::Context& context) : word_(context.parameters().string(word)) {}

  std::string greet(unsigned rank) override { return muster::concat(word_, ", rank ", rank); }

 private:
  std::string word_;
};

}  // namespace

MUSTER_COMPONENT(greeting, english, English, .priority = 10, .summary = "greets in English", .parameters = parameters);
