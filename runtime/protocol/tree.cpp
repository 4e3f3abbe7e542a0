#include "runtime/protocol/tree.hpp"

#include <charconv>

#include "framework/os/installation.hpp"

namespace muster::protocol {

namespace {

constexpr std::size_t banner_size = 64;
constexpr std::size_t largest_briefing = std::size_t{16} << 20;

}  // namespace

Bytes write_briefing(const Briefing& briefing) {
  const Bytes body = encode(briefing);
  Bytes banner = concat("muster ", version(), ' ', body.size());
  banner.resize(banner_size - 1, ' ');
  return concat(banner, '\n', body);
}

Briefing read_briefing(const std::function<Bytes(std::size_t size)>& read_exactly) {
  const Bytes banner = read_exactly(banner_size);
  const auto release = banner.substr(0, banner.find(' ', banner.find(' ') + 1));
  if (release != concat("muster ", version())) {
    throw usage_error(concat("this host has muster ", version(), ", but the launcher is ", release),
                      "install the same version on all hosts");
  }
  std::size_t size = 0;
  std::from_chars(&banner[release.size() + 1], banner.data() + banner.size(), size);
  Reader::require(size <= largest_briefing, "the briefing is too long");
  return decode<Briefing>(read_exactly(size));
}

Bytes write(const Greeting& greeting) { return encode(greeting); }
Bytes write(const Frame& frame) { return encode(frame); }
Bytes write(const Message& message) { return encode(message); }
Bytes write(const OverlayNote& note) { return encode(note); }
Greeting read_greeting(BytesView bytes) { return decode<Greeting>(bytes); }
Frame read_frame(BytesView bytes) { return decode<Frame>(bytes); }
Message read_message(BytesView bytes) { return decode<Message>(bytes); }
OverlayNote read_overlay_note(BytesView bytes) { return decode<OverlayNote>(bytes); }

}  // namespace muster::protocol
