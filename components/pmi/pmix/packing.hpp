// How libpmix packs numbers and texts. Its varints are the same as Muster's.
#pragma once

#include <cstring>
#include <muster/codec.hpp>

#include "names.hpp"

namespace muster::pmix {

/// How integers are packed, which libpmix leaves to its "bfrops" modules: big-endian in "v21" and "v3", as varints in
/// "v4" and "v41".
enum class WireFormat : std::uint8_t { fixed_width, varint };

inline std::uint64_t read_big_endian(Reader& reader, std::size_t width) {
  std::uint64_t number = 0;
  for (const char byte : reader.read_raw(width)) number = number << 8 | static_cast<std::uint8_t>(byte);
  return number;
}

/// Malformed input throws Error.
class Unpacker {
 public:
  Unpacker(BytesView bytes, WireFormat format) : reader_(bytes), format_(format) {}

  /// Each packed array starts with its length.
  std::uint32_t count() { return static_cast<std::uint32_t>(integer<std::int32_t>()); }
  void expect_one() { Reader::require(count() == 1, "a field is repeated"); }

  template <class Integer>
  Integer integer() {
    if (format_ == WireFormat::varint && sizeof(Integer) > 1) return reader_.read<Integer>();
    return static_cast<Integer>(read_big_endian(reader_, sizeof(Integer)));
  }

  std::uint64_t size() {
    if (format_ == WireFormat::varint) return reader_.read<std::uint64_t>();
    return read_big_endian(reader_, integer<pmix_data_type_t>() == PMIX_UINT32 ? 4 : 8);
  }

  std::string text() {
    const BytesView terminated = reader_.read_raw(count());
    return std::string(terminated.substr(0, terminated.find('\0')));
  }

  /// Packed as their number, and then the array unless the number is 0.
  std::vector<Proc> procs() {
    expect_one();
    std::vector<Proc> procs;
    for (auto left = size() == 0 ? 0 : count(); left > 0; --left) procs.push_back({text(), integer<pmix_rank_t>()});
    return procs;
  }

  /// Moves to the value of a directive, and returns its type. It searches the bytes for the key, and so need not know
  /// how the directives before it are packed.
  std::optional<pmix_data_type_t> seek(const char* name) {
    const BytesView key(name, std::strlen(name) + 1);
    const auto place = reader_.rest().find(key);
    // A get ends with the key that it asks for, which is no directive.
    if (place == BytesView::npos || place + key.size() == reader_.rest().size()) return std::nullopt;
    reader_.read_raw(place + key.size());
    integer<pmix_info_directives_t>();
    return integer<pmix_data_type_t>();
  }

  BytesView rest() const { return reader_.rest(); }

 private:
  Reader reader_;
  WireFormat format_;
};

// ---- In the varint format

inline Bytes packed_count(std::size_t count) { return encode(static_cast<std::int32_t>(count)); }
inline Bytes packed_text(BytesView text) { return concat(packed_count(text.size() + 1), text, '\0'); }
inline Bytes packed_proc(const Proc& proc) { return packed_text(proc.job) + encode(proc.rank); }

/// A directive, up to its value.
inline Bytes packed_key(const char* key, pmix_data_type_t type) {
  return concat(packed_text(key), encode(pmix_info_directives_t{}), encode(type));
}

}  // namespace muster::pmix
