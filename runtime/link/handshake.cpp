#include "runtime/link/handshake.hpp"

#include <sodium.h>

#include <muster/codec.hpp>

namespace muster::link {

namespace {

constexpr BytesView handshake_marker = "MUSTER";
constexpr std::size_t signature_size = 32;

/// Keyed BLAKE2b. The purpose keeps a digest that was made for one step from serving in another.
Seal::Key digest(BytesView key, BytesView purpose, BytesView first, BytesView second) {
  if (sodium_init() < 0) throw Error("cannot start libsodium");
  Writer writer;
  writer.write(purpose, first, second);
  const Bytes input = writer.take();
  Seal::Key output{};
  static_assert(sizeof output == signature_size);
  crypto_generichash(output.data(), output.size(), reinterpret_cast<const unsigned char*>(input.data()), input.size(),
                     reinterpret_cast<const unsigned char*>(key.data()), key.size());
  return output;
}

/// A hello if `hello` is empty, and otherwise the reply to it.
Bytes signed_message(const HandshakeSide& side, BytesView hello) {
  Writer writer;
  writer.write_raw(handshake_marker);
  writer.write(side.protocol, side.release, side.id, side.nonce);
  Bytes message = writer.take();
  const Seal::Key signature = digest(side.key, "introduction", hello, message);
  return message.append(signature.begin(), signature.end());
}

/// Checks the signature of what signed_message() made at the other end, and returns its fields.
BytesView verified_fields(const HandshakeSide& side, BytesView hello, BytesView message) {
  if (!message.starts_with(handshake_marker) || message.size() < handshake_marker.size() + signature_size) {
    throw Error("it does not speak Muster's protocol");
  }
  const BytesView body = message.substr(0, message.size() - signature_size);
  const Seal::Key signature = digest(side.key, "introduction", hello, body);
  if (sodium_memcmp(signature.data(), &message[body.size()], signature_size) != 0) {
    throw Error("it could not prove the key");
  }
  return body.substr(handshake_marker.size());
}

void check_version_and_id(const HandshakeSide& side, BytesView fields) {
  Reader reader(fields);
  const auto protocol = reader.read<std::uint32_t>();
  const auto release = reader.read<BytesView>();
  if (protocol != side.protocol || release != side.release) {
    throw VersionMismatch(concat("version mismatch: the peer runs Muster ", release, " (protocol ", protocol,
                                 ") and this end Muster ", side.release, " (protocol ", side.protocol, ")"),
                          "install the same release of Muster on every host");
  }
  const auto id = reader.read<std::uint32_t>();
  if (id != side.id) throw Error(concat("it speaks of peer ", id, ", not of peer ", side.id));
}

Seal::Key dialer_key(const HandshakeSide& side, BytesView hello, BytesView reply) {
  return digest(side.key, "from the dialer", hello, reply);
}

Seal::Key answerer_key(const HandshakeSide& side, BytesView hello, BytesView reply) {
  return digest(side.key, "from the answerer", hello, reply);
}

}  // namespace

Bytes make_hello(const HandshakeSide& dialer) { return signed_message(dialer, {}); }

HelloReply answer_hello(const HandshakeSide& answerer, BytesView hello) {
  const BytesView fields = verified_fields(answerer, {}, hello);
  const Bytes reply = signed_message(answerer, hello);
  try {
    check_version_and_id(answerer, fields);
  } catch (const VersionMismatch& refusal) {
    return {reply, refusal, true};
  } catch (const Error& refusal) {
    return {reply, refusal};
  }
  return {reply, Seal(answerer_key(answerer, hello, reply), dialer_key(answerer, hello, reply))};
}

Seal accept_reply(const HandshakeSide& dialer, BytesView hello, BytesView reply) {
  if (reply == wrong_key_notice) throw Error("it has another key");
  check_version_and_id(dialer, verified_fields(dialer, hello, reply));
  return {dialer_key(dialer, hello, reply), answerer_key(dialer, hello, reply)};
}

}  // namespace muster::link
