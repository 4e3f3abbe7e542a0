#include "framework/toolbox/text_file.hpp"

#include <iconv.h>
#include <poll.h>

#include <array>
#include <muster/descriptor.hpp>

#include "framework/toolbox/words.hpp"

namespace muster {

namespace {

/// iconv's name, by the byte-order mark or else by where the zero bytes of a first ASCII character lie. Null for UTF-8.
const char* wide_encoding_of(BytesView bytes) {
  const auto zero = [bytes](std::size_t at) { return at < bytes.size() && bytes[at] == '\0'; };
  if (zero(0) && zero(1)) return "UTF-32BE";
  if (zero(2) && zero(3)) return "UTF-32LE";
  if (bytes.starts_with("\xfe\xff") || zero(0)) return "UTF-16BE";
  if (bytes.starts_with("\xff\xfe") || zero(1)) return "UTF-16LE";
  return nullptr;
}

Error not_text() { return usage_error("this is not a text file", "save it as plain text, in UTF-8"); }

std::string to_utf8(BytesView bytes) {
  const char* encoding = wide_encoding_of(bytes);
  if (encoding == nullptr) return std::string(bytes);
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw usage_error(os_error(concat("cannot decode ", encoding)).cause(), "save the file in UTF-8");
  // Two bytes become three at most.
  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread > 0) throw not_text();
  text.resize(text.size() - room);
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

bool is_wide_text(BytesView start) { return wide_encoding_of(start) != nullptr; }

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
