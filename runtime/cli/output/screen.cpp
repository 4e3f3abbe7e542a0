#include "runtime/cli/output/screen.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "runtime/cli/files.hpp"

namespace muster::cli {

namespace {

using protocol::Stream;

constexpr std::string_view erase_line = "\r\033[K";

std::size_t terminal_columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Bytes with_prefix(BytesView bytes, const std::string& prefix, bool at_line_start) {
  Bytes result;
  result.reserve(bytes.size() + bytes.size() / 4 + prefix.size());
  while (!bytes.empty()) {
    const auto* end = std::ranges::find_if(bytes, protocol::is_line_end);
    auto length = std::min(static_cast<std::size_t>(end - bytes.begin()) + 1, bytes.size());
    if (bytes.substr(length - 1).starts_with("\r\n")) ++length;
    if (std::exchange(at_line_start, true)) result += prefix;
    result += bytes.substr(0, length);
    bytes.remove_prefix(length);
  }
  return result;
}

void Screen::output(const protocol::Output& from, Payload payload, const std::string& prefix) {
  if (payload.empty()) return;
  hide_status();
  auto& open = open_line(from.stream);
  const bool continues = open && open->job == from.job && open->rank == from.rank;
  if (open && !continues && (!prefix.empty() || is_terminal(state_of(from.stream)))) put(from.stream, "\n");
  open = from.ends_line ? std::nullopt : std::optional(RankName{from.job, from.rank});
  if (!prefix.empty()) payload = Buffer(with_prefix(payload.bytes().view(), prefix, !continues));
  writer_.write({state_of(from.stream).to, std::move(payload)});
}

void Screen::lines(Stream stream, std::string text) {
  hide_status();
  if (std::exchange(open_line(stream), std::nullopt)) text.insert(0, "\n");
  put(stream, std::move(text));
}

void Screen::status(const std::string& text) {
  if (!is_terminal(state_of(Stream::error))) return;
  if (text.empty()) return hide_status();
  if (open_line(Stream::error)) return;
  status_shown_ = true;
  put(Stream::error, concat('\r', text.substr(0, terminal_columns() - 1), erase_line.substr(1)));
}

void Screen::redirect(const std::string& path) {
  writer_.write({.to = {.path = path}, .action = OutputWriter::Action::claim_file});
  streams_.fill({.to = {.path = path}, .terminal = false});
  one_place_ = true;
}

bool Screen::is_terminal(StreamState& state) {
  if (!state.terminal) state.terminal = ::isatty(state.to.descriptor) == 1;
  return *state.terminal;
}

std::optional<RankName>& Screen::open_line(Stream stream) {
  if (stream == Stream::out) return state_of(stream).open_line;
  if (!one_place_) one_place_ = same_file(STDOUT_FILENO, STDERR_FILENO);
  return state_of(*one_place_ ? Stream::out : Stream::error).open_line;
}

void Screen::put(Stream stream, std::string text) {
  writer_.write({.to = state_of(stream).to, .payload = Buffer(std::move(text)), .is_message = stream == Stream::error});
}

void Screen::hide_status() {
  if (std::exchange(status_shown_, false)) put(Stream::error, std::string(erase_line));
}

}  // namespace muster::cli
