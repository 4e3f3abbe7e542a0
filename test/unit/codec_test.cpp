#include <map>
#include <muster/codec.hpp>
#include <set>

#include "test/sim/seed.hpp"
#include "test/support/check.hpp"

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

TEST(codec_round_trips_maps_and_pairs) {
  using Table = std::map<std::string, std::pair<int, double>>;
  const Table sent{{"", {0, 0.0}}, {"pi", {-3, 3.14}}};
  CHECK(decode<Table>(encode(sent)) == sent);
}

TEST(codec_refuses_a_false_length) {
  CHECK_CONTAINS(ERROR_OF(decode<std::string>("\x7f"
                                              "abc"))
                     .what(),
                 "length");
}

/// Of any magnitude alike, so that each length of a varint comes up.
std::uint64_t any_number(sim::Chance& chance) {
  const std::uint64_t bits = chance.one_in(4) ? ~std::uint64_t{0} : chance.any();
  return bits >> chance.below(64);
}

IdSet::Range any_range(sim::Chance& chance) {
  const auto first = chance.below(100);
  return {first, first + chance.below(12)};
}

struct Mixture {
  std::int64_t wide = 0;
  std::int8_t narrow = 0;
  std::uint64_t count = 0;
  std::array<double, 2> reals{};
  float real = 0;
  std::vector<std::optional<std::string>> texts;
  std::variant<bool, IdSet> choice;
  bool operator==(const Mixture&) const = default;
};

Mixture any_mixture(sim::Chance& chance) {
  Mixture value{static_cast<std::int64_t>(chance.one_in(2) ? any_number(chance) : ~any_number(chance)),
                static_cast<std::int8_t>(chance.any()),
                any_number(chance),
                {-1.0 / (1 + chance.below(1000)), std::numeric_limits<double>::infinity()},
                static_cast<float>(chance.below(1000)) / 7};
  value.texts.resize(chance.below(4));
  for (auto& text : value.texts)
    if (chance.one_in(2)) text = chance.bytes(chance.below(200));
  IdSet set;
  for (auto count = chance.below(6); count > 0; --count) set.insert(any_range(chance));
  if (!chance.one_in(4)) value.choice = set;
  return value;
}

TEST(codec_round_trips_any_value_and_refuses_any_part_of_one) {
  sim::for_seeds(200, [](std::uint64_t seed) {
    sim::Chance chance(seed);
    const Mixture value = any_mixture(chance);
    const Bytes bytes = encode(value);
    CHECK(decode<Mixture>(bytes) == value);
    CHECK_CONTAINS(ERROR_OF(decode<Mixture>(bytes + '\0')).what(), "left over");
    CHECK_CONTAINS(ERROR_OF(decode<Mixture>(bytes.substr(0, chance.below(bytes.size())))).what(), "malformed");
  });
}

TEST(codec_turns_damaged_bytes_into_an_error_or_a_sound_value) {
  sim::for_seeds(1000, [](std::uint64_t seed) {
    sim::Chance chance(seed);
    Bytes bytes = encode(any_mixture(chance));
    bytes[chance.below(bytes.size())] = static_cast<char>(chance.any());
    try {
      const Bytes again = encode(decode<Mixture>(bytes));
      CHECK(again.size() <= bytes.size());
      CHECK(encode(decode<Mixture>(again)) == again);
    } catch (const Error& error) {
      CHECK_CONTAINS(error.what(), "malformed");
    }
  });
}

TEST(codec_refuses_a_number_that_its_field_cannot_hold) {
  CHECK_CONTAINS(ERROR_OF(decode<std::uint8_t>(encode(256U))).what(), "too large");
  CHECK_CONTAINS(ERROR_OF(decode<std::int8_t>(encode(-129))).what(), "too large");
  CHECK_CONTAINS(ERROR_OF(decode<bool>(encode(2U))).what(), "too large");
  CHECK_CONTAINS(ERROR_OF(decode<std::uint64_t>(Bytes(10, '\xff') + '\0')).what(), "too long");
}

void check_same_ids(const IdSet& set, const std::set<IdSet::Id>& model) {
  CHECK_EQUAL(set.size(), model.size());
  IdSet one_by_one;
  auto next = set.begin();
  for (const IdSet::Id id : model) {
    CHECK_EQUAL(*next, id);
    CHECK_EQUAL(set[one_by_one.size()], id);
    CHECK_EQUAL(set.count_below(id), one_by_one.size());
    CHECK_EQUAL(set.contains(id + 1), model.contains(id + 1));
    one_by_one.insert(id);
    ++next;
  }
  CHECK(next == set.end());
  CHECK_EQUAL(set, one_by_one);
}

TEST(id_set_behaves_like_a_plain_set) {
  sim::for_seeds(50, [](std::uint64_t seed) {
    sim::Chance chance(seed);
    IdSet set;
    std::set<IdSet::Id> model;
    for (int change = 0; change < 40; ++change) {
      const auto range = any_range(chance);
      const std::set<IdSet::Id> within(model.lower_bound(range.first), model.lower_bound(range.end));
      check_same_ids(set & IdSet::between(range.first, range.end), within);
      if (chance.one_in(3)) {
        set.erase(range);
        for (const IdSet::Id id : within) model.erase(id);
      } else {
        set.insert(range);
        for (auto id = range.first; id < range.end; ++id) model.insert(id);
      }
      check_same_ids(set, model);
    }
  });
}

}  // namespace
}  // namespace muster::test
