// The handshake, as pure steps. It takes one round trip:
//
//   dialer    hello     version, the id it wants, a nonce; signed with the key
//   answerer  reply     version, its id, a nonce; signed together with the hello, which proves the key
//   dialer    greeting  the first sealed frame, under keys made from both; it proves the key and commits the link
//
// A signature is checked before any field is read. The marker, the signature and the version, which comes first,
// must keep their form in every release, so that any two releases can name each other.
#pragma once

#include <cstdint>
#include <muster/error.hpp>
#include <string>

#include "framework/os/installation.hpp"
#include "runtime/link/seal.hpp"

namespace muster::link {

/// Raise it with every change to what links carry, the runtime's and the library's messages included.
inline constexpr std::uint32_t protocol_version = 2;

inline constexpr std::size_t key_size = 32;
inline constexpr std::size_t nonce_size = 16;
/// The limit on a message from a caller that has not shown the key.
inline constexpr std::size_t largest_hello = 256;
inline constexpr std::size_t largest_greeting = 16384;

/// Sent in place of a reply, unsigned: the answerer has no room or time left, and the dialer may call again.
inline constexpr BytesView busy_notice = "busy";
inline constexpr BytesView wrong_key_notice = "wrong key";

/// What one end brings to a handshake.
struct HandshakeSide {
  Bytes key;
  /// The answerer's id: its own, or the one that the dialer wants.
  std::uint32_t id = 0;
  /// Random, and never used twice.
  Bytes nonce;
  std::uint32_t protocol = protocol_version;
  std::string release = version();
};

/// The peer has the key and is of another release, so trying its other addresses is of no use.
class VersionMismatch : public Error {
 public:
  using Error::Error;
};

Bytes make_hello(const HandshakeSide& dialer);

struct HelloReply {
  Bytes reply;
  /// An error if the dialer is of another version or wants another id. The reply tells it so.
  Result<Seal> seal;
  bool is_other_version = false;
};

/// Throws if the hello was not made with the key.
HelloReply answer_hello(const HandshakeSide& answerer, BytesView hello);

/// Throws, with the reason, unless the reply comes from the peer that the dialer wants.
Seal accept_reply(const HandshakeSide& dialer, BytesView hello, BytesView reply);

}  // namespace muster::link
