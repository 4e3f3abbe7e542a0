// A value of each kind that the codec takes, with the bytes that 0.1.0 wrote for it. Programs that were built against
// different releases exchange such bytes, so a sample never changes. This file compiles against any release's headers.
#pragma once

#include <map>
#include <muster/codec.hpp>

namespace muster::test::codec_samples {

enum class Colour : std::uint8_t { red, green = 200 };
struct Empty {};
struct Inner {
  std::int32_t number = 0;
  std::optional<std::string> text;
};
struct Outer {
  std::vector<Inner> items;
  Empty nothing;
  std::variant<Empty, IdSet> choice;
};
struct Twelve {
  int a, b, c, d, e, f, g, h, i, j, k, l;
};

struct OwnCoding {
  std::string tag;

  void encode(Writer& writer) const { writer.write_raw(tag); }
  static OwnCoding decode(Reader& reader) { return {std::string(reader.read_raw(2))}; }
};

inline std::string hexadecimal(BytesView bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text += {digits[byte / 16], digits[byte % 16]};
  return text;
}

/// Calls `visit(name, value, bytes in hexadecimal)` for each sample.
template <class Visit>
void for_each(Visit visit) {
  using namespace std::chrono_literals;
  using namespace std::string_literals;
  using Choice = std::variant<Empty, int, std::string>;
  IdSet ids = IdSet::between(3, 9);
  ids.insert(IdSet::Range{200, 70'000});
  const Error error = Error("no", "ask", 7).at("rank 2").at("n1");

  visit("false", false, "00");
  visit("true", true, "01");
  visit("one byte", 127U, "7f");
  visit("two bytes", 128U, "8001");
  visit("largest", std::numeric_limits<std::uint64_t>::max(), "ffffffffffffffffff01");
  visit("positive", 64, "8001");
  visit("negative", -65, "8101");
  visit("smallest", std::numeric_limits<std::int64_t>::min(), "ffffffffffffffffff01");
  visit("narrow", std::int8_t{-128}, "ff01");
  visit("float", 1.5F, "0000c03f");
  visit("double", -0.1, "9a9999999999b9bf");
  visit("enumeration", Colour::green, "c801");
  visit("duration", -1500us, "b717");
  visit("empty string", ""s, "00");
  visit("string", "a\0\xff"s, "036100ff");
  visit("vector", std::vector<int>{1, -1, 300}, "030201d804");
  visit("array", std::array<unsigned, 3>{1, 2, 3}, "010203");
  visit("pair", std::pair(5U, "x"s), "050178");
  visit("map", std::map<std::string, int>{{"b", 2}, {"a", 1}}, "02016102016204");
  visit("nothing", std::optional<int>(), "00");
  visit("something", std::optional(7), "010e");
  visit("first choice", Choice(), "00");
  visit("last choice", Choice("x"), "020178");
  visit("structs", Outer{{{-5, "five"}, {7, {}}}, {}, IdSet::of(4)}, "02090104666976650e0001010401");
  visit("twelve members", Twelve{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, "020406080a0c0e1012141618");
  visit("own coding", OwnCoding{"ok"}, "6f6b");
  visit("no ids", IdSet(), "00");
  visit("ids", ids, "020306bf01a8a104");
  visit("empty error", Error(), "0000fa0100");
  visit("error", error, "026e6f0361736b0e0a6e313a2072616e6b2032");
  visit("usage error", usage_error("no"), "026e6f000400");
  visit("negative status", Error("no", "", -9), "026e6f001100");
  visit("success", Result<>(), "01");
  visit("result", Result<int>(-2), "0103");
  visit("failure", Result<int>(error), "00026e6f0361736b0e0a6e313a2072616e6b2032");
}

/// A line for each sample that is written as other bytes, or whose bytes are read as another value.
inline std::string differences() {
  std::string lines;
  for_each([&]<class Value>(const char* name, const Value& value, std::string_view expected) {
    const Bytes bytes = encode(value);
    if (hexadecimal(bytes) != expected) lines += concat(name, " is written as ", hexadecimal(bytes), '\n');
    // Different values have different bytes, so this serves for types that have no operator==.
    if (encode(decode<Value>(bytes)) != bytes) lines += concat(name, " is read as another value\n");
  });
  return lines;
}

}  // namespace muster::test::codec_samples
