// The wire format: fields by position, integers as varints, no key strings. A message is a plain struct,
// and `encode(message)` and `decode<Message>(bytes)` follow its members. Bad input throws Error.
//
// A member may be a number, an enumeration, a string, a duration, a vector, array, map, pair, optional or variant, or
// another such struct. Any other class joins in with `void encode(Writer&) const` and `static Class decode(Reader&)`.
// A value has the same bytes in every release. They hold no names, so both ends must declare the same members.
#pragma once

#include <array>
#include <bit>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <limits>
#include <muster/bytes.hpp>
#include <muster/error.hpp>
#include <muster/id_set.hpp>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace muster {

namespace detail {

/// A float or a double travels as its bits, low byte first.
template <class Number>
using BitsOf = std::conditional_t<sizeof(Number) == sizeof(std::uint32_t), std::uint32_t, std::uint64_t>;

template <class Value>
concept Map = requires { typename Value::mapped_type; };

struct AnyField {
  template <class Field>
  operator Field() const;
};

template <class Struct, std::size_t... Index>
consteval bool takes(std::index_sequence<Index...> /*fields*/) {
  return requires { Struct{(void(Index), AnyField{})...}; };
}

/// Counts downwards, since a struct whose members have no default takes no fewer than all of them.
template <class Struct, std::size_t Count = 14>
consteval std::size_t field_count() {
  static_assert(std::is_aggregate_v<Struct>, "give this class encode() and decode()");
  if constexpr (Count == 0 || takes<Struct>(std::make_index_sequence<Count>{})) {
    return Count;
  } else {
    return field_count<Struct, Count - 1>();
  }
}

#define MUSTER_FIELDS(count, ...)                                     \
  if constexpr (field_count<std::remove_cv_t<Struct>>() == (count)) { \
    auto& [__VA_ARGS__] = value;                                      \
    visit(__VA_ARGS__);                                               \
  }

/// Calls `visit` with all members of a plain struct.
template <class Struct, class Visit>
void visit_fields([[maybe_unused]] Struct& value, [[maybe_unused]] Visit visit) {
  static_assert(field_count<std::remove_cv_t<Struct>>() <= 13, "group some members in a struct of their own");
  MUSTER_FIELDS(1, a)
  MUSTER_FIELDS(2, a, b)
  MUSTER_FIELDS(3, a, b, c)
  MUSTER_FIELDS(4, a, b, c, d)
  MUSTER_FIELDS(5, a, b, c, d, e)
  MUSTER_FIELDS(6, a, b, c, d, e, f)
  MUSTER_FIELDS(7, a, b, c, d, e, f, g)
  MUSTER_FIELDS(8, a, b, c, d, e, f, g, h)
  MUSTER_FIELDS(9, a, b, c, d, e, f, g, h, i)
  MUSTER_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
  MUSTER_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
  MUSTER_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  MUSTER_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
}

#undef MUSTER_FIELDS

}  // namespace detail

class Writer {
 public:
  template <class... Values>
  void write(const Values&... values) {
    (put(values), ...);
  }

  /// Bytes with no length before them.
  void write_raw(BytesView bytes) { bytes_ += bytes; }
  void reserve(std::size_t bytes) { bytes_.reserve(bytes); }
  Bytes take() { return std::move(bytes_); }

 private:
  void put_number(std::uint64_t number) {
    for (; number >= 0x80; number >>= 7) bytes_ += static_cast<char>(number | 0x80);
    bytes_ += static_cast<char>(number);
  }

  template <class Value>
  void put(const Value& value) {
    if constexpr (requires { value.encode(*this); }) {
      value.encode(*this);
    } else if constexpr (std::is_enum_v<Value> || std::unsigned_integral<Value>) {
      put_number(static_cast<std::uint64_t>(value));
    } else if constexpr (std::signed_integral<Value>) {
      const auto doubled = static_cast<std::uint64_t>(value) << 1;
      put_number(value < 0 ? ~doubled : doubled);
    } else if constexpr (std::floating_point<Value>) {
      const auto bits = std::bit_cast<detail::BitsOf<Value>>(value);
      for (std::size_t byte = 0; byte < sizeof bits; ++byte) bytes_ += static_cast<char>(bits >> (8 * byte));
    } else if constexpr (std::convertible_to<Value, BytesView>) {
      put_number(BytesView(value).size());
      write_raw(value);
    } else if constexpr (detail::Map<Value>) {
      put_number(value.size());
      for (const auto& entry : value) put(entry);
    } else {
      detail::visit_fields(value, [this](const auto&... fields) { this->write(fields...); });
    }
  }

  template <class Number, class Unit>
  void put(std::chrono::duration<Number, Unit> duration) {
    put(duration.count());
  }

  template <class Item>
  void put(const std::vector<Item>& items) {
    static_assert(!std::is_empty_v<Item>, "items that take no bytes cannot be told from a false length");
    put_number(items.size());
    for (const Item& item : items) put(item);
  }

  template <class Item, std::size_t Count>
  void put(const std::array<Item, Count>& items) {
    for (const Item& item : items) put(item);
  }

  template <class First, class Second>
  void put(const std::pair<First, Second>& pair) {
    write(pair.first, pair.second);
  }

  template <class Item>
  void put(const std::optional<Item>& item) {
    put(item.has_value());
    if (item) put(*item);
  }

  template <class... Kinds>
  void put(const std::variant<Kinds...>& one) {
    put_number(one.index());
    std::visit([this](const auto& kind) { this->put(kind); }, one);
  }

  template <class Value>
  void put(const Result<Value>& result) {
    put(result.ok());
    if (result.ok()) {
      put(result.value());
    } else {
      put(result.error());
    }
  }

  /// A kind that the status does not suggest lies above the status's 32 bits, so other errors have the bytes of 0.1.
  void put(const Error& error) {
    const bool is_suggested = error.kind() == Error({}, {}, error.status()).kind();
    const std::int64_t kind = is_suggested ? 0 : static_cast<std::int64_t>(error.kind()) + 1;
    write(error.cause(), error.remedy(), (kind << 32) + error.status(), error.place());
  }

  void put(const IdSet& set) {
    put_number(set.ranges().size());
    IdSet::Id end = 0;
    for (const auto range : set.ranges()) write(range.first - std::exchange(end, range.end), range.end - range.first);
  }

  Bytes bytes_;
};

class Reader {
 public:
  explicit Reader(BytesView bytes) : rest_(bytes) {}

  /// A BytesView that is read points into the input.
  template <class Value>
  Value read() {
    if constexpr (requires { Value::decode(*this); }) {
      return Value::decode(*this);
    } else if constexpr (std::is_enum_v<Value>) {
      // Written as an unsigned number, whatever its underlying type.
      const std::uint64_t number = get_number();
      const auto value = static_cast<Value>(static_cast<std::underlying_type_t<Value>>(number));
      require(static_cast<std::uint64_t>(value) == number, "a number is too large");
      return value;
    } else if constexpr (std::integral<Value>) {
      return get_integer<Value>();
    } else if constexpr (std::floating_point<Value>) {
      return get_floating<Value>();
    } else if constexpr (std::same_as<Value, Bytes> || std::same_as<Value, BytesView>) {
      return Value(read_raw(read_count()));
    } else if constexpr (detail::Map<Value>) {
      return get_map<Value>();
    } else {
      return get(std::type_identity<Value>{});
    }
  }

  BytesView read_raw(std::size_t size) {
    require(size <= rest_.size(), "it ends too early");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  /// A number of items of at least a byte each, so that a false length allocates nothing.
  std::size_t read_count() {
    const auto count = get_number();
    require(count <= rest_.size(), "a length runs past its end");
    return count;
  }

  BytesView rest() const { return rest_; }

  /// Throws "malformed message: OTHERWISE" unless it holds.
  static void require(bool holds, const char* otherwise) {
    if (!holds) reject(otherwise);
  }

 private:
  /// Apart, so that the checks are small enough to be inlined.
  [[noreturn, gnu::cold]] static void reject(const char* why) { throw Error(concat("malformed message: ", why)); }

  std::uint64_t get_number() {
    std::uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(read_raw(1)[0]);
      require(shift < 63 || byte <= 1, "a number is too long");
      number |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return number;
    }
  }

  template <class Integer>
  Integer get_integer() {
    const std::uint64_t number = get_number();
    const std::uint64_t magnitude = std::is_signed_v<Integer> ? number >> 1 : number;
    require(magnitude <= static_cast<std::uint64_t>(std::numeric_limits<Integer>::max()), "a number is too large");
    return static_cast<Integer>(std::is_signed_v<Integer> && (number & 1) != 0 ? ~magnitude : magnitude);
  }

  template <class Number>
  Number get_floating() {
    detail::BitsOf<Number> bits = 0;
    const BytesView bytes = read_raw(sizeof bits);
    for (std::size_t byte = sizeof bits; byte-- > 0;) bits = (bits << 8) | static_cast<std::uint8_t>(bytes[byte]);
    return std::bit_cast<Number>(bits);
  }

  template <class Map>
  Map get_map() {
    Map map;
    for (auto count = read_count(); count > 0; --count)
      map.insert(read<std::pair<typename Map::key_type, typename Map::mapped_type>>());
    return map;
  }

  template <class First, class Second>
  std::pair<First, Second> get(std::type_identity<std::pair<First, Second>> /*kind*/) {
    return {read<First>(), read<Second>()};  // braces evaluate in order
  }

  template <class Item, std::size_t Count>
  std::array<Item, Count> get(std::type_identity<std::array<Item, Count>> /*kind*/) {
    std::array<Item, Count> items{};
    for (Item& item : items) item = read<Item>();
    return items;
  }

  template <class Struct>
  Struct get(std::type_identity<Struct> /*kind*/) {
    Struct value{};
    detail::visit_fields(
        value, [this](auto&... fields) { ((fields = this->read<std::remove_reference_t<decltype(fields)>>()), ...); });
    return value;
  }

  template <class Number, class Unit>
  auto get(std::type_identity<std::chrono::duration<Number, Unit>> /*kind*/) {
    return std::chrono::duration<Number, Unit>(read<Number>());
  }

  template <class Item>
  std::vector<Item> get(std::type_identity<std::vector<Item>> /*kind*/) {
    std::vector<Item> items;
    for (auto count = read_count(); count > 0; --count) items.push_back(read<Item>());
    return items;
  }

  template <class Item>
  std::optional<Item> get(std::type_identity<std::optional<Item>> /*kind*/) {
    if (!read<bool>()) return std::nullopt;
    return read<Item>();
  }

  template <class... Kinds>
  std::variant<Kinds...> get(std::type_identity<std::variant<Kinds...>> /*kind*/) {
    std::optional<std::variant<Kinds...>> one;
    auto index = get_number();
    require(((index-- == 0 && (one.emplace(read<Kinds>()), true)) || ...), "its kind is unknown");
    return std::move(*one);
  }

  template <class Value>
  Result<Value> get(std::type_identity<Result<Value>> /*kind*/) {
    if (read<bool>()) return read<Value>();
    return get(std::type_identity<Error>{});
  }

  Error get(std::type_identity<Error> /*kind*/) {
    auto cause = read<std::string>();
    auto remedy = read<std::string>();
    const auto kind_and_status = read<std::int64_t>();
    const auto exit_status = static_cast<int>(kind_and_status);
    const std::int64_t kind = (kind_and_status >> 32) + (exit_status < 0 ? 1 : 0);
    require(kind >= 0 && kind <= std::numeric_limits<signed char>::max(), "an error has no such kind");
    const Error error = Error(std::move(cause), std::move(remedy), exit_status).at(read<std::string>());
    return kind == 0 ? error : error.of_kind(static_cast<Error::Kind>(kind - 1));
  }

  IdSet get(std::type_identity<IdSet> /*kind*/) {
    IdSet set;
    std::uint64_t end = 0;
    for (auto count = read_count(); count > 0; --count) {
      const std::uint64_t first = end + read<IdSet::Id>();
      end = first + read<IdSet::Id>();
      require(end <= std::numeric_limits<IdSet::Id>::max(), "an id is too large");
      set.insert(IdSet::Range{static_cast<IdSet::Id>(first), static_cast<IdSet::Id>(end)});
    }
    return set;
  }

  BytesView rest_;
};

template <class Value>
Bytes encode(const Value& value) {
  Writer writer;
  writer.write(value);
  return writer.take();
}

template <class Value>
Value decode(BytesView bytes) {
  Reader reader(bytes);
  auto value = reader.read<Value>();
  Reader::require(reader.rest().empty(), "bytes are left over");
  return value;
}

}  // namespace muster
