// The parser of pmi/pmix. The system tests bring real clients.
#include "components/pmi/pmix/wire.hpp"
#include "test/support/check.hpp"

namespace muster::test::wire_up {
namespace {

using namespace std::string_literals;

/// PMIx_Fence of ranks 1 and 300 of the job "j@1", with PMIX_COLLECT_DATA.
Bytes fence_request(pmix::WireFormat format) {
  if (format == pmix::WireFormat::varint)
    return "\2\3"
           "\2\2"
           "\4"
           "\10j@1\0\1"
           "\10j@1\0\254\2"
           "\2\1"
           "\2\32pmix.collect\0\0\1\1"s;
  const auto one = "\0\0\0\1"s;
  const auto job = "\0\0\0\4j@1\0"s;
  const auto size = one + "\0\17\0\0\0\0\0\0\0"s;
  return one + '\3' + size + '\2' + "\0\0\0\2"s + job + one + job + "\0\0\1\54"s + size + '\1' + one +
         "\0\0\0\15pmix.collect\0\0\0\0\0\0\1\1"s;
}

TEST(pmix_reads_a_fence_in_both_dialects) {
  for (const auto format : {pmix::WireFormat::varint, pmix::WireFormat::fixed_width}) {
    Bytes bytes = fence_request(format);
    const auto request = pmix::PmixRequest::parse(bytes, format);
    CHECK(request.kind == pmix::PmixRequest::Kind::fence && request.collects_data);
    CHECK_EQUAL(request.procs.size(), 2U);
    CHECK_EQUAL(concat(request.procs[1].job, '.', request.procs[1].rank), "j@1.300");
    bytes.back() = 0;
    CHECK(!pmix::PmixRequest::parse(bytes, format).collects_data);
    for (std::size_t length = 0; length < bytes.rfind("j@1") + 5; ++length)
      CHECK_CONTAINS(ERROR_OF(pmix::PmixRequest::parse(bytes.substr(0, length), format)).what(), "malformed");
  }
}

TEST(pmix_turns_a_get_into_an_immediate_one_for_another_owner) {
  const auto get_of = [](const Bytes& owner, const Bytes& directives) {
    return "\2\4\2\10j@1\0\2"s + owner + '\2' + directives + "\2\4k\0"s;
  };
  const auto immediate = "\36pmix.immediate\0\0\1\1"s;
  const auto other = "\4o\0\0\1\1"s;
  const auto read_ahead = [](const Bytes& get) { return pmix::ReadAhead(get, 300); };
  CHECK(read_ahead(get_of("\5", "\0"s)).get == get_of("\254\2", "\0"s));
  CHECK(read_ahead(get_of("\5", "\0"s)).immediate_get == get_of("\254\2", "\1\2" + immediate));
  CHECK(read_ahead(get_of("\5", "\1\2" + other)).immediate_get == get_of("\254\2", "\2\4" + immediate + other));
}

}  // namespace
}  // namespace muster::test::wire_up
