// Reads a spawn from its requests, and throws if they are malformed.
#pragma once

#include <muster/pmi_extensions.hpp>

#include "request.hpp"

namespace muster::simple {

/// PMI-1 sends one request for each program. Returns whether this one was the last.
bool add_pmi1_part(pmi_call::Spawn& spawn, const SimpleRequest& part);
pmi_call::Spawn read_pmi2_spawn(const SimpleRequest& request);

}  // namespace muster::simple
