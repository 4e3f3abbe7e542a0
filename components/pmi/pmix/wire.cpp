#include "wire.hpp"

#include <unistd.h>

#include "frame.hpp"

namespace muster::pmix {
namespace {

constexpr std::size_t longest_greeting = 4096;

std::uint64_t read_big_endian(Reader& reader, std::size_t width) {
  std::uint64_t number = 0;
  for (const char byte : reader.read_raw(width)) number = number << 8 | static_cast<std::uint8_t>(byte);
  return number;
}

BytesView read_terminated(Reader& reader) {
  const BytesView text = reader.read_raw(reader.rest().find('\0'));
  reader.read_raw(1);
  return text;
}

/// Reads what PMIx_Data_pack wrote. Its varints are the same as Muster's.
class Unpacker {
 public:
  Unpacker(BytesView bytes, Dialect dialect) : reader_(bytes), dialect_(dialect) {}

  /// Each packed array starts with its length.
  std::uint32_t count() { return static_cast<std::uint32_t>(integer<std::int32_t>()); }
  void expect_one() { Reader::require(count() == 1, "a field is repeated"); }

  template <class Integer>
  Integer integer() {
    if (dialect_ == Dialect::varint && sizeof(Integer) > 1) return reader_.read<Integer>();
    return static_cast<Integer>(read_big_endian(reader_, sizeof(Integer)));
  }

  void skip_size() {
    if (dialect_ == Dialect::varint) {
      reader_.read<std::uint64_t>();
    } else {
      reader_.read_raw(integer<pmix_data_type_t>() == PMIX_UINT32 ? 4 : 8);
    }
  }

  std::string text() {
    const BytesView terminated = reader_.read_raw(count());
    return std::string(terminated.substr(0, terminated.find('\0')));
  }

  /// Whether the directives that follow set a flag. Finding its key spares knowing how every other type is packed.
  bool has_flag(const char* name) {
    const BytesView key(name, std::strlen(name) + 1);
    const auto place = reader_.rest().find(key);
    if (place == BytesView::npos) return false;
    reader_.read_raw(place + key.size());
    integer<pmix_info_directives_t>();
    const auto type = integer<pmix_data_type_t>();
    return type == PMIX_UNDEF || (type == PMIX_BOOL && integer<std::uint8_t>() != 0);
  }

  BytesView rest() const { return reader_.rest(); }

 private:
  Reader reader_;
  Dialect dialect_;
};

std::vector<Proc> read_participants(Unpacker& fields) {
  fields.expect_one();
  fields.skip_size();
  std::vector<Proc> procs;
  for (auto count = fields.count(); count > 0; --count) procs.push_back({fields.text(), fields.integer<pmix_rank_t>()});
  return procs;
}

Proc read_owner(Unpacker& fields) {
  fields.expect_one();
  std::string job = fields.text();
  fields.expect_one();
  return {std::move(job), fields.integer<pmix_rank_t>()};
}

Bytes packed_text(BytesView text) { return concat(encode(static_cast<std::int32_t>(text.size() + 1)), text, '\0'); }

Dialect dialect_named(BytesView name) {
  if (name == "v4" || name == "v41") return Dialect::varint;
  Reader::require(name == "v21" || name == "v3", "its dialect is unknown");
  return Dialect::fixed_width;
}

}  // namespace

std::optional<Greeting> Greeting::parse(BytesView bytes) {
  if (bytes.size() < FrameHeader::size) return std::nullopt;
  const std::size_t length = htonl(FrameHeader::parse(bytes).length);  // This header alone is in the host's order.
  Reader::require(length <= longest_greeting, "it is too long");
  if (bytes.size() < FrameHeader::size + length) return std::nullopt;
  Reader::require(bytes.size() == FrameHeader::size + length, "bytes are left over");

  Greeting greeting{.for_server = Bytes(bytes)};
  Reader reader(bytes.substr(FrameHeader::size));
  const std::array<std::uint32_t, 2> credential{::geteuid(), ::getegid()};
  Reader::require(read_terminated(reader) == "native", "its kind of credential is unknown");
  Reader::require(read_big_endian(reader, 4) == sizeof credential, "its credential has the wrong size");
  // libpmix corrupts itself when it refuses a client. The listener has a better check than the client's own word.
  const auto place = reader.read_raw(sizeof credential).data() - bytes.data();
  std::memcpy(greeting.for_server.data() + place, credential.data(), sizeof credential);

  Reader::require(read_big_endian(reader, 1) == 0, "it comes from a tool, not from a rank");
  greeting.name.job = read_terminated(reader);
  greeting.name.rank = static_cast<std::uint32_t>(read_big_endian(reader, 4));
  const BytesView release = read_terminated(reader);
  Reader::require(std::ranges::count(release, '.') >= 2, "its release is not a version");
  const BytesView dialect = read_terminated(reader);
  greeting.dialect = dialect_named(dialect);
  greeting.release = concat(release, '/', dialect, '/');
  Reader::require(read_big_endian(reader, 1) == 1, "it asks for self-describing buffers");
  Reader::require(read_terminated(reader).find("hash") != BytesView::npos, "it lacks the hash data store");
  return greeting;
}

Request Request::parse(BytesView body, Dialect dialect) {
  Unpacker fields(body, dialect);
  fields.expect_one();
  Request request{.kind = static_cast<Kind>(fields.integer<std::uint8_t>())};
  if (request.kind == Kind::get) request.procs = {read_owner(fields)};
  if (request.kind == Kind::fence || request.kind == Kind::connect || request.kind == Kind::disconnect)
    request.procs = read_participants(fields);
  request.collects_data = request.kind == Kind::fence && fields.has_flag(PMIX_COLLECT_DATA);
  request.refreshes = request.kind == Kind::get && body.find(PMIX_GET_REFRESH_CACHE) != BytesView::npos;
  return request;
}

ReadAhead::ReadAhead(BytesView original, Rank owner) {
  constexpr std::int32_t one = 1;
  Unpacker fields(original, Dialect::varint);
  fields.expect_one();
  const auto command = fields.integer<std::uint8_t>();
  const std::string job = read_owner(fields).job;
  const Bytes start = concat(encode(one), encode(command), encode(one), packed_text(job), encode(one), encode(owner));
  get = concat(start, fields.rest());

  fields.expect_one();
  const std::uint64_t directives = fields.integer<std::uint32_t>() + std::uint64_t{1};
  if (directives > 1) fields.count();
  const Bytes flag = concat(packed_text(PMIX_IMMEDIATE), encode(pmix_info_directives_t{}),
                            encode(pmix_data_type_t{PMIX_BOOL}), encode(true));
  immediate_get = concat(start, encode(one), encode(directives), encode(static_cast<std::int32_t>(directives)), flag,
                         fields.rest());
}

Bytes status_reply(pmix_status_t status, Dialect dialect) {
  if (dialect == Dialect::varint) return encode(std::int32_t{1}) + encode(std::int32_t{status});
  const std::array<std::uint32_t, 2> words{htonl(1), htonl(static_cast<std::uint32_t>(status))};
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

}  // namespace muster::pmix
