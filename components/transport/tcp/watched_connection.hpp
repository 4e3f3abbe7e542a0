// A TCP connection that closes when the peer's host is out of reach, whatever the peer's process does.
//
// Keepalives alone do not tell: the kernel sends none while data waits. TCP_USER_TIMEOUT also ends a connection whose
// peer is well and only does not read, and it never waits for the late retransmission that would end an outage. So:
//
// - Both ends send keepalives. Then segments keep arriving from a host that is in reach, also while its window is full.
// - The connection is in doubt while none arrives, or while a retransmission or a probe is unanswered.
// - In doubt, a second connection is tried to the peer's listener, which the kernel accepts even for a process that
//   is stopped. Unlike a retransmission, it gets through as soon as an outage is over.
// - The connection closes when the doubt has lasted for four fifths of the timeout, and a try after that has failed.
#pragma once

#include <muster/component.hpp>

#include "connecting.hpp"

namespace muster::tcp {

/// How a connect outlasts an outage under that timeout.
Connecting::Retries retries_for(Duration timeout);

/// `listener` is where the peer listens. For a socket that was accepted it is the peer's end, until the connection's
/// ReturnAddress extension is told the port.
std::unique_ptr<Connection> watched_connection(Context& context, Descriptor socket, const Endpoint& listener,
                                               Duration timeout);

}  // namespace muster::tcp
