#include "group_wire.hpp"

namespace muster::pmix {
namespace {

/// Before release 6, this stands for a group without a context id.
constexpr std::uint64_t no_id = std::numeric_limits<std::size_t>::max();

Bytes packed_procs(const std::vector<Proc>& procs) {
  Bytes packed = concat(packed_count(1), encode(std::uint64_t{procs.size()}), packed_count(procs.size()));
  for (const Proc& proc : procs) packed += packed_proc(proc);
  return packed;
}

BytesView read_so_far(BytesView whole, const Unpacker& fields) {
  return whole.substr(0, whole.size() - fields.rest().size());
}

}  // namespace

Bytes GroupWire::construct(BytesView request, const Proc& caller) const {
  Unpacker fields(request, WireFormat::varint);
  if (server_ != Form::flagged || client_ == Form::flagged || fields.seek(PMIX_GROUP_INFO) != PMIX_DATA_ARRAY ||
      fields.integer<pmix_data_type_t>() != PMIX_INFO)
    return Bytes(request);
  const BytesView start = read_so_far(request, fields);
  const std::uint64_t entries = fields.size();
  return concat(start, encode(entries + 1), packed_key(PMIX_PROCID, PMIX_PROC), packed_proc(caller), fields.rest());
}

Bytes GroupWire::constructed(BytesView reply, const std::vector<Proc>& members) const {
  if (client_ == server_) return Bytes(reply);
  Unpacker fields(reply, WireFormat::varint);
  fields.expect_one();
  const auto status = fields.integer<pmix_status_t>();
  Bytes result(read_so_far(reply, fields));
  if (status != PMIX_SUCCESS) return result;

  if (server_ != Form::bare) fields.procs();
  if (server_ == Form::flagged) fields.expect_one();
  std::uint64_t id = no_id;
  if (server_ != Form::flagged || fields.integer<std::uint8_t>() != 0) {
    fields.expect_one();
    id = fields.size();
  }

  if (client_ != Form::bare) result += packed_procs(members);
  if (client_ == Form::flagged) result += packed_count(1) + encode(id != no_id);
  if (client_ != Form::flagged || id != no_id) result += packed_count(1) + encode(id);
  return result;
}

Bytes GroupWire::destruct(BytesView request, const std::vector<Proc>& members) const {
  if ((client_ == Form::bare) == (server_ == Form::bare)) return Bytes(request);
  Unpacker fields(request, WireFormat::varint);
  fields.expect_one();
  fields.integer<std::uint8_t>();
  fields.expect_one();
  fields.text();
  const BytesView start = read_so_far(request, fields);
  if (client_ == Form::bare) return concat(start, packed_procs(members), fields.rest());
  fields.procs();
  return concat(start, fields.rest());
}

}  // namespace muster::pmix
