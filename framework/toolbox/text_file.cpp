#include "framework/toolbox/text_file.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <muster/descriptor.hpp>

#include "framework/toolbox/words.hpp"

namespace muster {

namespace {

struct TextEncoding {
  std::size_t unit_size;
  bool big_endian;
};

/// By the byte-order mark, or else by where the zero bytes of a first ASCII character lie.
TextEncoding encoding_of(BytesView bytes) {
  using namespace std::string_view_literals;
  const auto zero = [bytes](std::size_t at) { return at < bytes.size() && bytes[at] == '\0'; };
  if (zero(0) && zero(1)) return {4, true};
  if (zero(2) && zero(3)) return {4, false};
  if (bytes.starts_with("\xfe\xff"sv) || zero(0)) return {2, true};
  if (bytes.starts_with("\xff\xfe"sv) || zero(1)) return {2, false};
  return {1, false};
}

Error not_text() { return usage_error("this is not a text file", "save it as plain text, in UTF-8"); }

char32_t take_code_unit(BytesView& bytes, TextEncoding encoding) {
  if (bytes.size() < encoding.unit_size) throw not_text();
  char32_t unit = 0;
  for (std::size_t i = 0; i < encoding.unit_size; ++i)
    unit = unit << 8 | static_cast<unsigned char>(bytes[encoding.big_endian ? i : encoding.unit_size - 1 - i]);
  bytes.remove_prefix(encoding.unit_size);
  return unit;
}

void append_utf8(std::string& text, char32_t code) {
  constexpr std::array<char32_t, 4> limits{0x80, 0x800, 0x10000, 0x110000};
  constexpr std::array<char32_t, 4> leads{0x00, 0xc0, 0xe0, 0xf0};
  auto following = static_cast<std::size_t>(std::ranges::upper_bound(limits, code) - limits.begin());
  if (following == limits.size()) throw not_text();
  text += static_cast<char>(leads.at(following) | code >> (6 * following));
  while (following-- > 0) text += static_cast<char>(0x80 | (code >> (6 * following) & 0x3f));
}

std::string to_utf8(BytesView bytes) {
  const auto encoding = encoding_of(bytes);
  if (encoding.unit_size == 1) return std::string(bytes);
  std::string text;
  while (!bytes.empty()) {
    char32_t code = take_code_unit(bytes, encoding);
    if (code >= 0xd800 && code < 0xe000) {
      const char32_t low = take_code_unit(bytes, encoding);
      if (code >= 0xdc00 || low < 0xdc00 || low >= 0xe000) throw not_text();
      code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
    }
    append_utf8(text, code);
  }
  return text;
}

std::vector<TextLine> numbered_lines(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.find('\0') != std::string_view::npos) throw not_text();
  std::vector<TextLine> lines;
  while (!text.empty()) {
    // Files that were joined have a mark in the middle.
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    const auto line = text.substr(0, text.find_first_of("\r\n"));
    lines.push_back({lines.size() + 1, std::string(line)});
    text.remove_prefix(line.size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

Error unreadable(const std::string& path, std::string_view kind) {
  const int number = errno;
  return usage_error(os_error(concat("cannot read the ", kind, ' ', in_quotes(path)), number).cause(),
                     "check its name and permissions");
}

}  // namespace

Bytes read_file(const std::string& path, std::string_view kind, std::size_t limit) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file) throw unreadable(path, kind);
  return read_rest(file.get(), path, kind, limit);
}

Bytes read_rest(int descriptor, const std::string& path, std::string_view kind, std::size_t limit) {
  Bytes bytes;
  std::array<char, 16384> block{};
  while (bytes.size() <= limit) {
    const auto count = ::read(descriptor, block.data(), block.size());
    if (count == 0) return bytes;
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR && errno != EAGAIN) throw unreadable(path, kind);
    // Another process may have made a shared descriptor non-blocking.
    if (pollfd readable{descriptor, POLLIN, 0}; count < 0) ::poll(&readable, 1, -1);
  }
  throw usage_error(concat("the ", kind, ' ', in_quotes(path), " is longer than the limit of ", limit, " bytes"),
                    "check that it is the right file");
}

std::vector<TextLine> decode_lines(BytesView bytes, const std::string& name) {
  try {
    return numbered_lines(to_utf8(bytes));
  } catch (const Error& error) {
    throw error.at(name);
  }
}

std::vector<TextLine> read_lines(const std::string& path, std::string_view kind, std::size_t limit) {
  return decode_lines(read_file(path, kind, limit), path);
}

}  // namespace muster
