// The one selector, on a framework that exists only here.
#include <stdexcept>

#include "framework/mca/third_party.hpp"
#include "test/support/check.hpp"
#include "test/support/sandbox.hpp"

namespace muster::test {
namespace {

class Toy : public Component {
 public:
  static constexpr const char* framework = "toy";
  static constexpr std::uint32_t framework_version = 1;
  static constexpr Parameter mood{"mood", Parameter::Type::string, "willing", "How it answers"};

  explicit Toy(Context& context) : mood_(context.parameters().string(mood)) {
    context.log().at(verbosity::detail, "opened one that is ", mood_);
    if (mood_ == "broken") throw std::runtime_error("a spring is loose");
    if (mood_ == "misused") throw usage_error("wound the wrong way");
  }

  Refusal unavailable() override { return mood_ == "tired" ? Refusal("it is tired") : std::nullopt; }

 private:
  std::string mood_;
};

constexpr std::array toys{describe_component<Toy>("low", {.priority = -5}),
                          describe_component<Toy>("top", {.priority = 30}),
                          describe_component<Toy>("mid", {.priority = 20})};

struct ToyBox : Sandbox {
  explicit ToyBox(std::initializer_list<Values::value_type> values = {}) : Sandbox(values) {
    for (const auto& toy : toys) catalog.add(toy);
  }

  std::string order() {
    std::vector<std::string> names;
    for (const auto& toy : registry.all<Toy>()) names.push_back(toy.name);
    return join(names, " ");
  }
};

TEST(selector_orders_by_priority_and_then_by_name_but_never_by_the_list) {
  CHECK_EQUAL(ToyBox().order(), "top mid low");
  CHECK_EQUAL(ToyBox({{"toy_low_priority", "20"}}).order(), "top low mid");
  CHECK_EQUAL(ToyBox({{"toy", "low,top"}}).order(), "top low");
  CHECK_EQUAL(ToyBox({{"toy", "^top,mid"}}).order(), "low");
}

TEST(selector_opens_a_component_once_and_none_after_the_chosen_one) {
  ToyBox box({{"toy_top_mood", "tired"}, {"toy_low_mood", "unseen"}, {"toy_base_verbose", "40"}});
  const auto chosen = box.registry.select<Toy>();
  CHECK_EQUAL(box.printed,
              "muster: [here toy] opened one that is tired\nmuster: [here toy] top declined: it is tired\n"
              "muster: [here toy] opened one that is willing\nmuster: [here toy] chose mid (priority 20)\n");
  CHECK(box.registry.select<Toy>().component == chosen.component);
}

TEST(selector_asks_anew_each_time_and_lists_every_reason) {
  ToyBox box({{"toy", "^low"}, {"toy_top_mood", "tired"}});
  const Error error = ERROR_OF(box.registry.select<Toy>([](const mca::Named<Toy>&) { return "not today"; }));
  CHECK_EQUAL(error.cause(), "no toy component can serve (mid: not today; top: it is tired; low: excluded)");
  CHECK_EQUAL(error.status(), status::usage);
  CHECK_EQUAL(box.registry.select<Toy>().name, "mid");
}

TEST(selector_goes_past_a_broken_component_with_one_warning_for_all_registries) {
  ToyBox box({{"toy_top_mood", "broken"}});
  CHECK_EQUAL(box.order(), "mid low");
  CHECK_EQUAL(mca::Registry(box.services, box.catalog, box.registry.settings()).select<Toy>().name, "mid");
  CHECK_EQUAL(box.printed,
              "muster: warning: the toy component top cannot be used: it threw while opening: a spring is loose; "
              "going on without it\n");
}

TEST(selector_fails_for_what_was_asked_for_by_name_and_for_a_users_mistake) {
  CHECK_CONTAINS(ERROR_OF(ToyBox({{"toy", "top,mid"}, {"toy_top_mood", "broken"}}).order()).what(),
                 "a spring is loose");
  CHECK_CONTAINS(ERROR_OF(ToyBox({{"toy", "top,gone"}}).order()).what(), "here has no toy component 'gone'");
  CHECK_EQUAL(ERROR_OF(ToyBox({{"toy_top_mood", "misused"}}).order()).cause(), "wound the wrong way");
}

TEST(selector_tells_what_loads_whether_included_or_not) {
  CHECK_EQUAL(join(ToyBox({{"toy", "top"}}).registry.loadable("toy"), " "), "low mid top");
}

struct LaterToy : Toy {
  static constexpr std::uint32_t framework_version = 2;
};

struct Impostor : Component {
  static constexpr const char* framework = "odls";
  static constexpr std::uint32_t framework_version = 1;
};

TEST(selector_gives_a_third_party_only_components_of_its_own_framework_and_version) {
  ToyBox box;
  mca::ThirdPartyFrameworks frameworks(box.services, box.catalog, box.registry.settings());
  CHECK(frameworks.all<Toy>().at(0) == &frameworks.select<Toy>());
  CHECK(frameworks.all<LaterToy>().empty());
  CHECK_CONTAINS(box.printed, "built for toy interface version 1, and its user has 2");
  CHECK_CONTAINS(ERROR_OF(frameworks.select<Impostor>()).what(), "'odls' cannot be the name");
}

TEST(selector_tells_who_outranks_a_component_without_opening_it) {
  ToyBox box({{"toy_top_mood", "tired"}, {"toy_low_mood", "broken"}});
  const auto eligibility = [&](const char* name) {
    return box.registry.eligibility_of(*box.catalog.find("toy", name));
  };
  CHECK(eligibility("top").state == mca::Eligibility::State::declined);
  CHECK(eligibility("mid").state == mca::Eligibility::State::available);
  CHECK(eligibility("low").state == mca::Eligibility::State::outranked);
  CHECK_EQUAL(eligibility("low").reason, "mid");
  CHECK_EQUAL(box.printed, "");
}

}  // namespace
}  // namespace muster::test
