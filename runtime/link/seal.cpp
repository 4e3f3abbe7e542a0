#include "runtime/link/seal.hpp"

#include <sodium.h>

#include <muster/codec.hpp>

namespace muster::link {

namespace {

constexpr std::size_t prefix_size = 5;
constexpr std::size_t tag_size = crypto_aead_chacha20poly1305_ietf_ABYTES;
static_assert(Seal::overhead == prefix_size + tag_size);
static_assert(sizeof(Seal::Key) == crypto_aead_chacha20poly1305_ietf_KEYBYTES);

template <class Byte>
void store_low_first(Byte* place, std::size_t size, std::uint64_t number) {
  for (std::size_t index = 0; index < size; ++index) place[index] = static_cast<Byte>(number >> (8 * index));
}

std::size_t load_low_first(BytesView bytes) {
  std::size_t number = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    number |= std::size_t{static_cast<std::uint8_t>(bytes[index])} << (8 * index);
  }
  return number;
}

/// What goes into a frame's tag beside its header.
struct AssociatedData {
  AssociatedData(std::uint64_t count, FrameKind kind, std::size_t payload_size) {
    store_low_first(nonce.data(), sizeof count, count);
    store_low_first(kind_and_size.data(), kind_and_size.size(), payload_size << 8 | static_cast<std::uint8_t>(kind));
  }

  std::array<unsigned char, crypto_aead_chacha20poly1305_ietf_NPUBBYTES> nonce{};
  std::array<unsigned char, 8> kind_and_size{};
};

}  // namespace

Bytes Seal::wrap(const Frame& frame) {
  const bool clear = frame.kind == FrameKind::clear;
  Bytes head(prefix_size + frame.header.size() + (clear ? 0 : tag_size), '\0');
  head[0] = static_cast<char>(frame.kind);
  store_low_first(&head[1], prefix_size - 1, frame.header.size());
  if (clear) {
    frame.header.copy(&head[prefix_size], frame.header.size());
    return head;
  }
  const AssociatedData associated(outgoing_.count++, frame.kind, frame.payload.size());
  crypto_aead_chacha20poly1305_ietf_encrypt(
      reinterpret_cast<unsigned char*>(&head[prefix_size]), nullptr,
      reinterpret_cast<const unsigned char*>(frame.header.data()), frame.header.size(), associated.kind_and_size.data(),
      associated.kind_and_size.size(), nullptr, associated.nonce.data(), outgoing_.key.data());
  return head;
}

Frame Seal::unwrap(Payload wire) {
  const auto take = [&wire](std::size_t count) {
    Reader::require(count <= wire.size(), "it ends too early");
    return wire.take_front(count);
  };
  const Buffer prefix = take(prefix_size);
  const auto kind = static_cast<FrameKind>(prefix.view()[0]);
  const std::size_t header_size = load_low_first(prefix.view().substr(1));
  const bool clear = kind == FrameKind::clear;
  const Buffer header = take(header_size + (clear ? 0 : tag_size));
  Frame frame{kind, Bytes(header.view().substr(0, header_size)), std::move(wire)};
  if (clear) return frame;

  const AssociatedData associated(incoming_.count++, kind, frame.payload.size());
  if (crypto_aead_chacha20poly1305_ietf_decrypt(reinterpret_cast<unsigned char*>(frame.header.data()), nullptr, nullptr,
                                                reinterpret_cast<const unsigned char*>(header.data()), header.size(),
                                                associated.kind_and_size.data(), associated.kind_and_size.size(),
                                                associated.nonce.data(), incoming_.key.data()) != 0) {
    throw Error("a message was damaged, forged or replayed on the network");
  }
  return frame;
}

}  // namespace muster::link
