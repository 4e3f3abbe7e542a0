#include "frame_stream.hpp"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <muster/connection.hpp>

namespace muster::pmix {
namespace {

constexpr std::size_t largest_frame = Connection::largest_message;
constexpr std::size_t largest_backlog = 2 * largest_frame;
constexpr std::size_t read_size = std::size_t{64} << 10;

}  // namespace

FrameStream::FrameStream(Loop& loop, Budget& budget, Descriptor socket, Handlers handlers, Options options)
    : loop_(loop), budget_(budget), socket_(std::move(socket)), handlers_(std::move(handlers)), options_(options) {
  readable_ = loop_.when_readable(socket_.get(), [this] {
    if (receive() != Progress::closed) return;
    readable_.reset();
    abandon_output();
    const Callback on_closed = std::move(handlers_.on_closed);
    on_closed();
  });
}

void FrameStream::catch_up() {
  while (readable_ && receive() == Progress::some) {
  }
}

FrameStream::Progress FrameStream::receive() {
  try {
    if (budget_.has_room()) return read_block();
  } catch (const std::bad_alloc&) {
    Bytes().swap(input_);
    budget_.exhaust(
        Error(os_error("cannot hold the ranks' PMIx requests", ENOMEM).cause(), "raise `ulimit -v`, or put less data"));
  }
  readable_.reset();
  return Progress::none;
}

FrameStream::Progress FrameStream::read_block() {
  std::array<char, read_size> block;  // NOLINT(*-member-init)
  const auto count = ::recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
  if (count <= 0) return count < 0 && errno == EAGAIN ? Progress::none : Progress::closed;

  BytesView fresh(block.data(), static_cast<std::size_t>(count));
  const std::size_t skipped = std::min(options_.preamble, fresh.size());
  options_.preamble -= skipped;
  input_ += fresh.substr(skipped);
  if (!deliver()) return Progress::closed;
  input_share_.resize(input_.size());
  const bool can_wait = std::exchange(reply_acknowledges_, false) && input_.empty();
  if (const int on = 1; options_.acknowledge_at_once && !can_wait)
    ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
  return Progress::some;
}

bool FrameStream::deliver() {
  auto whole_frame = [](BytesView bytes) -> std::size_t {
    if (bytes.size() < FrameHeader::size) return 0;
    const std::size_t size = FrameHeader::size + FrameHeader::parse(bytes).length;
    return size <= bytes.size() ? size : 0;
  };
  if (whole_frame(input_) > 0) {
    Buffer rest = budget_.keep(std::exchange(input_, {}));
    for (std::size_t size = 0; (size = whole_frame(rest.view())) > 0; rest = rest.slice(size))
      handlers_.on_frame(FrameHeader::parse(rest.view()).tag, rest.slice(FrameHeader::size, size - FrameHeader::size));
    input_ = rest.view();
  }
  return input_.size() < FrameHeader::size || FrameHeader::parse(input_).length <= largest_frame;
}

void FrameStream::send(Tag tag, std::vector<Buffer> parts) {
  std::size_t length = 0;
  for (const Buffer& part : parts) length += part.size();
  if (length > largest_frame || backlog_ > largest_backlog) {
    ::shutdown(socket_.get(), SHUT_RDWR);
    return abandon_output();
  }
  enqueue(Buffer(FrameHeader{tag, static_cast<std::uint32_t>(length)}.to_bytes()));
  for (Buffer& part : parts) enqueue(std::move(part));
  if (!writable_) flush();
}

void FrameStream::send_short(Tag tag, BytesView body) {
  if (!output_.empty()) return send(tag, {Buffer(Bytes(body))});
  const Bytes frame = FrameHeader{tag, static_cast<std::uint32_t>(body.size())}.to_bytes().append(body);
  const auto sent =
      std::max<ssize_t>(::send(socket_.get(), frame.data(), frame.size(), MSG_DONTWAIT | MSG_NOSIGNAL), 0);
  if (std::cmp_less(sent, frame.size())) send_unframed(Buffer(frame.substr(sent)));
}

void FrameStream::send_unframed(Buffer bytes) {
  enqueue(std::move(bytes));
  if (!writable_) flush();
}

void FrameStream::enqueue(Buffer bytes) {
  backlog_ += bytes.size();
  if (!bytes.empty()) output_.push_back(std::move(bytes));
  output_share_.resize(output_.size() * Budget::item_cost);
}

void FrameStream::flush() {
  std::array<iovec, 64> pieces;  // NOLINT(*-member-init)
  msghdr message{.msg_iov = pieces.data(), .msg_iovlen = std::min(pieces.size(), output_.size())};
  for (std::size_t index = 0; index < message.msg_iovlen; ++index)
    pieces[index] = {const_cast<char*>(output_[index].data()), output_[index].size()};  // NOLINT(*-const-cast)
  const auto sent = ::sendmsg(socket_.get(), &message, MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0 && errno != EAGAIN) return abandon_output();  // The reading side finds that it has closed.

  auto gone = static_cast<std::size_t>(std::max<ssize_t>(sent, 0));
  backlog_ -= gone;
  for (; gone > 0 && gone >= output_.front().size(); output_.pop_front()) gone -= output_.front().size();
  output_share_.resize(output_.size() * Budget::item_cost);
  if (output_.empty()) return writable_.reset();
  output_.front() = output_.front().slice(gone);
  if (!writable_) writable_ = loop_.when_writable(socket_.get(), [this] { flush(); });
}

void FrameStream::abandon_output() {
  writable_.reset();
  output_.clear();
  output_share_.resize(0);
  backlog_ = 0;
}

}  // namespace muster::pmix
