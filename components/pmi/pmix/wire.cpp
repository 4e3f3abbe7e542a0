#include "wire.hpp"

#include <unistd.h>

#include "frame.hpp"

namespace muster::pmix {
namespace {

constexpr std::size_t longest_greeting = 4096;

BytesView read_terminated(Reader& reader) {
  const BytesView text = reader.read_raw(reader.rest().find('\0'));
  reader.read_raw(1);
  return text;
}

bool has_flag(Unpacker directives, const char* key) {
  const auto type = directives.seek(key);
  return type == PMIX_UNDEF || (type == PMIX_BOOL && directives.integer<std::uint8_t>() != 0);
}

/// The standard makes PMIX_TIMEOUT an int, but programs use whatever integer type they have at hand.
Duration limit_in(Unpacker directives, WireFormat format) {
  auto type = directives.seek(PMIX_TIMEOUT);
  if (format == WireFormat::fixed_width && (type == PMIX_INT || type == PMIX_UINT))
    type = directives.integer<pmix_data_type_t>();
  if (type == PMIX_INT || type == PMIX_INT32)
    return std::chrono::seconds(std::max(directives.integer<std::int32_t>(), 0));
  if (type == PMIX_UINT || type == PMIX_UINT32) return std::chrono::seconds(directives.integer<std::uint32_t>());
  if (type == PMIX_SIZE) return std::chrono::seconds(static_cast<std::uint32_t>(directives.size()));
  return {};
}

Proc read_owner(Unpacker& fields) {
  fields.expect_one();
  std::string job = fields.text();
  fields.expect_one();
  return {std::move(job), fields.integer<pmix_rank_t>()};
}

WireFormat format_named(BytesView name) {
  if (name == "v4" || name == "v41") return WireFormat::varint;
  Reader::require(name == "v21" || name == "v3", "its dialect is unknown");
  return WireFormat::fixed_width;
}

}  // namespace

std::optional<ClientGreeting> ClientGreeting::parse(BytesView bytes) {
  if (bytes.size() < FrameHeader::size) return std::nullopt;
  const std::size_t length = htonl(FrameHeader::parse(bytes).length);  // This header alone is in the host's order.
  Reader::require(length <= longest_greeting, "it is too long");
  if (bytes.size() < FrameHeader::size + length) return std::nullopt;
  Reader::require(bytes.size() == FrameHeader::size + length, "bytes are left over");

  ClientGreeting greeting{.for_server = Bytes(bytes)};
  Reader reader(bytes.substr(FrameHeader::size));
  const std::array<std::uint32_t, 2> credential{::geteuid(), ::getegid()};
  Reader::require(read_terminated(reader) == "native", "its kind of credential is unknown");
  Reader::require(read_big_endian(reader, 4) == sizeof credential, "its credential has the wrong size");
  // libpmix corrupts itself when it refuses a client, so it always gets the credential that it expects. RankListener
  // has asked the kernel who the peer is, which is a better check than the client's own word.
  const auto place = reader.read_raw(sizeof credential).data() - bytes.data();
  std::memcpy(greeting.for_server.data() + place, credential.data(), sizeof credential);

  Reader::require(read_big_endian(reader, 1) == 0, "it comes from a tool, not from a rank");
  greeting.name.job = read_terminated(reader);
  greeting.name.rank = static_cast<std::uint32_t>(read_big_endian(reader, 4));
  const BytesView release = read_terminated(reader);
  Reader::require(std::ranges::count(release, '.') >= 2, "its release is not a version");
  const BytesView format = read_terminated(reader);
  greeting.format = format_named(format);
  greeting.release = LibpmixRelease::parse(release);
  greeting.release_and_format = concat(release, '/', format, '/');
  Reader::require(read_big_endian(reader, 1) == 1, "it asks for self-describing buffers");
  const BytesView store = read_terminated(reader);
  greeting.has_shared_store = store == "ds21" || store == "shmem2";
  Reader::require(greeting.has_shared_store || store.find("hash") != BytesView::npos, "its data store is unknown");
  return greeting;
}

PmixRequest PmixRequest::parse(BytesView body, WireFormat format) {
  Unpacker fields(body, format);
  fields.expect_one();
  PmixRequest request{.kind = static_cast<Kind>(fields.integer<std::uint8_t>())};
  switch (request.kind) {
    case Kind::get:
      request.procs = {read_owner(fields)};
      request.refreshes = body.find(PMIX_GET_REFRESH_CACHE) != BytesView::npos;
      break;
    case Kind::construct_group:
    case Kind::destruct_group:
      Reader::require(format == WireFormat::varint, "its dialect has no groups");
      fields.expect_one();
      request.group = fields.text();
      if (request.kind == Kind::construct_group) request.procs = fields.procs();
      break;
    case Kind::fence:
    case Kind::connect:
    case Kind::disconnect:
      request.procs = fields.procs();
      request.collects_data = request.kind == Kind::fence && has_flag(fields, PMIX_COLLECT_DATA);
      break;
    default:
      return request;
  }
  request.limit = limit_in(fields, format);
  return request;
}

Bytes without_limit(BytesView request) {
  constexpr BytesView key(PMIX_TIMEOUT, sizeof PMIX_TIMEOUT);
  Bytes changed(request);
  if (const auto place = changed.find(key); place != Bytes::npos) changed[place + key.size() - 2] = '-';
  return changed;
}

bool asks_for(BytesView get, const char* key) { return get.ends_with(packed_text(key)); }

ReadAhead::ReadAhead(BytesView original, Rank owner) {
  const Bytes one = packed_count(1);
  Unpacker fields(original, WireFormat::varint);
  fields.expect_one();
  const auto command = fields.integer<std::uint8_t>();
  const Bytes start = concat(one, encode(command), one, packed_text(read_owner(fields).job), one, encode(owner));
  get = concat(start, fields.rest());

  fields.expect_one();
  const std::uint64_t directives = fields.integer<std::uint32_t>() + std::uint64_t{1};
  if (directives > 1) fields.count();
  immediate_get = concat(start, one, encode(directives), packed_count(directives),
                         packed_key(PMIX_IMMEDIATE, PMIX_BOOL), encode(true), fields.rest());
}

Bytes status_reply(pmix_status_t status, WireFormat format) {
  if (format == WireFormat::varint) return encode(std::int32_t{1}) + encode(std::int32_t{status});
  const std::array<std::uint32_t, 2> words{htonl(1), htonl(static_cast<std::uint32_t>(status))};
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

PackedValues::PackedValues(const Proc& owner) : values_(packed_count(1) + packed_proc(owner)) {}

PackedValues& PackedValues::add(const char* key, pmix_data_type_t type, BytesView value) {
  values_ += concat(packed_count(1), packed_text(key), encode(type), value);
  return *this;
}

}  // namespace muster::pmix
