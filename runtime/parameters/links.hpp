// The parameters of links, whichever transport carries them.
#pragma once

#include <muster/parameter.hpp>

namespace muster::link {

inline constexpr Parameter host_timeout{.name = "runtime_host_timeout",
                                        .type = Parameter::Type::duration,
                                        .default_value = "30",
                                        .help = "Silence after which a host is lost, also to the ranks of libmuster",
                                        .level = 2,
                                        .minimum = 100'000};

inline constexpr Parameter fallback_delay{.name = "transport_base_fallback_delay",
                                          .type = Parameter::Type::duration,
                                          .default_value = "1500ms",
                                          .help = "Time without an answer after which the next transport is tried too",
                                          .level = 5};

inline constexpr Parameter handshake_timeout{.name = "transport_base_handshake_timeout",
                                             .type = Parameter::Type::duration,
                                             .default_value = "30",
                                             .help = "Time that a caller has to prove the key",
                                             .level = 5,
                                             .minimum = 100'000};

}  // namespace muster::link
