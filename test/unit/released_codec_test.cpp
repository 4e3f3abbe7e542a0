// The codec keeps the bytes of 0.1.0, and Error has gained a kind within the layout of 0.1.0.
#include "test/abi/codec_samples.hpp"
#include "test/support/check.hpp"

namespace muster::test::released_codec_tests {
namespace {

using Kind = Error::Kind;

constexpr std::array all_kinds{Kind::other,      Kind::usage,       Kind::timeout,       Kind::bad_program,
                               Kind::left_early, Kind::rank_failed, Kind::closed_by_peer};
constexpr std::array some_statuses{std::numeric_limits<int>::min(), -9, -1, 0, 1, 2, 124, 125, 126, 127, 137,
                                   std::numeric_limits<int>::max()};

std::string parts_of(const Error& error) {
  return concat(error.what(), '|', error.place(), '|', error.cause(), '|', error.remedy(), '|', error.status());
}

TEST(codec_writes_and_reads_the_bytes_of_the_first_release) { CHECK_EQUAL(codec_samples::differences(), ""); }

TEST(codec_changes_an_errors_bytes_only_for_a_kind_that_its_status_does_not_suggest) {
  using codec_samples::hexadecimal;
  CHECK_EQUAL(hexadecimal(encode(usage_error("no").of_kind(Kind::usage))), "026e6f000400");
  CHECK_EQUAL(hexadecimal(encode(usage_error("no").of_kind(Kind::timeout).of_kind(Kind::usage))), "026e6f000400");
  CHECK_EQUAL(hexadecimal(encode(usage_error("no").of_kind(Kind::rank_failed))), "026e6f0084808080c00100");
  CHECK_EQUAL(hexadecimal(encode(Error("no", "", -9).of_kind(Kind::usage))), "026e6f00eeffffff3f00");
}

TEST(codec_refuses_an_errors_kind_that_no_release_can_have_written) {
  for (const std::int64_t kind : {-1, 128}) {
    Writer writer;
    writer.write(BytesView("no"), BytesView(), kind * (std::int64_t{1} << 32), BytesView());
    CHECK_CONTAINS(ERROR_OF(decode<Error>(writer.take())).what(), "no such kind");
  }
}

TEST(error_has_the_kind_that_its_status_suggests) {
  CHECK(Error().kind() == Kind::other);
  CHECK(usage_error("no").kind() == Kind::usage);
  CHECK(Error("no", "", status::timeout).kind() == Kind::timeout);
  CHECK(Error("no", "", status::cannot_execute).kind() == Kind::bad_program);
  CHECK(Error("no", "", status::not_found).kind() == Kind::bad_program);
  CHECK(Error("no", "", status::left_early).kind() == Kind::left_early);
  // A cause may end in the very bytes that hold a given kind.
  CHECK(Error(std::string{'\0', static_cast<char>(Kind::usage)}).at("n1").kind() == Kind::other);
}

void check_kind_is_kept(Kind kind, int exit_status) {
  const Error plain("no", "ask", exit_status);
  const Error given = plain.of_kind(kind);
  const std::array<std::pair<Error, Error>, 7> with_and_without{{
      {given, plain},
      {plain.of_kind(Kind::timeout).at("n1").of_kind(kind), plain.at("n1")},
      {given.at("rank 2").at("").at("n1"), plain.at("n1: rank 2")},
      {given.at("n1").reworded("", "wait"), Error("", "wait", exit_status).at("n1")},
      {decode<Error>(encode(given)), plain},
      {decode<Error>(encode(given.at("n1"))), plain.at("n1")},
      {decode<Result<int>>(encode(Result<int>(given))).error(), plain},
  }};
  for (const auto& [with, without] : with_and_without) {
    CHECK_EQUAL(static_cast<int>(with.kind()), static_cast<int>(kind));
    CHECK_EQUAL(parts_of(with), parts_of(without));
  }
}

TEST(error_keeps_a_given_kind_and_shows_no_trace_of_it) {
  for (const Kind kind : all_kinds)
    for (const int exit_status : some_statuses) check_kind_is_kept(kind, exit_status);
}

TEST(codec_reads_back_an_enumeration_with_a_signed_base) {
  enum class Sign { minus = -1, zero, plus, large = 1000 };
  for (const Sign sign : {Sign::minus, Sign::zero, Sign::plus, Sign::large}) CHECK(decode<Sign>(encode(sign)) == sign);
  CHECK_CONTAINS(ERROR_OF(decode<Sign>(encode(std::uint64_t{1} << 40))).what(), "too large");
}

}  // namespace
}  // namespace muster::test::released_codec_tests
