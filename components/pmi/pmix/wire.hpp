// As much of the protocol between libpmix's clients and servers as the relay reads. libpmix keeps each named wire
// format fixed, so that clients and servers of different releases can talk. Malformed input throws Error.
#pragma once

#include "messages.hpp"
#include "packing.hpp"

namespace muster::pmix {

/// What a client sends first.
struct ClientGreeting {
  Proc name;
  WireFormat format = WireFormat::varint;
  LibpmixRelease release;
  /// The release and the wire format, as the client spells them. The server packs its replies to suit both.
  std::string release_and_format;
  bool has_shared_store = false;
  /// The same greeting with this process's user and group, which are those that the server expects.
  Bytes for_server;

  /// Nothing if the greeting is not whole yet.
  static std::optional<ClientGreeting> parse(BytesView bytes);
  /// The server's reply: a status of success, and an index that nothing uses.
  static constexpr BytesView welcome{"\0\0\0\0\0\0\0\0", 8};
};

struct PmixRequest {
  /// The commands that matter to the relay, by their numbers on the wire.
  enum class Kind : std::uint8_t {
    commit = 2,
    fence = 3,
    get = 4,
    finalize = 5,
    connect = 10,
    disconnect = 11,
    job_control = 18,
    construct_group = 24,
    destruct_group = 28,
  };

  Kind kind{};
  /// The participants of a fence, connect, disconnect or a group's construction; the owner of the data for a get.
  std::vector<Proc> procs;
  std::string group;
  bool collects_data = false;
  /// A get that may want newer data than the library has.
  bool refreshes = false;
  /// The PMIX_TIMEOUT of a get, fence, connect or group operation; 0 for none.
  Duration limit{};

  static PmixRequest parse(BytesView body, WireFormat format);
};

/// The request with its time limit under a key that libpmix does not know, since the relay keeps the time.
Bytes without_limit(BytesView request);
/// Whether a get in the varint format is for this key.
bool asks_for(BytesView get, const char* key);

/// A get in the varint format, rewritten to ask another owner.
struct ReadAhead {
  ReadAhead(BytesView original, Rank owner);

  /// As the rank would send it.
  Bytes get;
  /// The same with PMIX_IMMEDIATE, so that libpmix neither fetches nor waits for what it lacks.
  Bytes immediate_get;
};

/// A reply that holds nothing but a status. Every other reply begins with these bytes too.
Bytes status_reply(pmix_status_t status, WireFormat format);

/// One rank's values, or a job's, as they follow the status in a get's reply in the varint format.
class PackedValues {
 public:
  explicit PackedValues(const Proc& owner);

  PackedValues& text(const char* key, BytesView value) { return add(key, PMIX_STRING, packed_text(value)); }
  PackedValues& number(const char* key, pmix_data_type_t type, std::uint32_t value) {
    return add(key, type, encode(value));
  }
  Bytes bytes() const { return concat(packed_count(1), encode(std::uint64_t{values_.size()}), values_); }

 private:
  PackedValues& add(const char* key, pmix_data_type_t type, BytesView value);

  Bytes values_;
};

}  // namespace muster::pmix
