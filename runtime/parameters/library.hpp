// libmuster's parameters. They lie here since the launcher, which checks and lists them, does not use the library.
#pragma once

#include <muster/parameter.hpp>

namespace muster::library {

inline constexpr Parameter spin_time{.name = "runtime_library_spin",
                                     .type = Parameter::Type::duration,
                                     .default_value = "0",
                                     .help = "Time that a wait in libmuster polls before it sleeps"};

inline constexpr Parameter send_limit{
    .name = "runtime_library_send_limit",
    .type = Parameter::Type::size,
    .default_value = "8MiB",
    .help = "Data sent to a rank and not yet received at which libmuster refuses more",
    .minimum = 128 << 10};

inline constexpr Parameter thread_count{
    .name = "runtime_library_threads",
    .type = Parameter::Type::integer,
    .default_value = "0",
    .help = "Threads on which a rank computes fragments; 0 for one on each of its CPUs",
    .level = 3,
    .maximum = 4096};

inline constexpr Parameter answer_timeout{.name = "runtime_library_answer_timeout",
                                          .type = Parameter::Type::duration,
                                          .default_value = "2",
                                          .help = "Time that a fragment is kept for a rank that has not answered",
                                          .level = 5};

}  // namespace muster::library
