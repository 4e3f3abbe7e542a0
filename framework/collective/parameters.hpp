// The parameters of the grpcomm framework as a whole.
#pragma once

#include <muster/parameter.hpp>

namespace muster::collective {

inline constexpr Parameter parked_limit{.name = "grpcomm_base_parked_limit",
                                        .type = Parameter::Type::size,
                                        .default_value = "1GiB",
                                        .help = "Most data that a member keeps for steps that it has not reached",
                                        .level = 6,
                                        .minimum = 4096};

}  // namespace muster::collective
