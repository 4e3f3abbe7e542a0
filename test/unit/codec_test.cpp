#include <muster/codec.hpp>

#include "test/unit/check.hpp"

namespace muster::test {
namespace {

struct Nothing {};
struct Inner {
  std::int32_t number = 0;
  std::optional<std::string> text;
};
struct Outer {
  std::vector<Inner> items;
  std::variant<Nothing, IdSet> choice;
  Result<std::uint64_t> result;
  std::optional<Error> error;
  std::chrono::microseconds delay{};
};

TEST(codec_round_trips_nested_structs) {
  const Outer sent{{{-5, "five"}, {7, {}}}, IdSet::between(3, 9), Error("no", "ask", 7).at("n1"), {}, {}};
  const auto got = decode<Outer>(encode(sent));
  CHECK_EQUAL(got.items.at(0).number, -5);
  CHECK_EQUAL(got.items.at(0).text, "five");
  CHECK_EQUAL(std::get<IdSet>(got.choice).to_string(), "3-8");
  CHECK_EQUAL(std::string(got.result.error().what()), "n1: no");
  CHECK_EQUAL(got.result.error().status(), 7);
}

TEST(codec_refuses_a_false_length) {
  CHECK_CONTAINS(ERROR_OF(decode<std::string>("\x7f"
                                              "abc"))
                     .what(),
                 "length");
}

}  // namespace
}  // namespace muster::test
