// Checks settings against the declarations, so that none is silently ignored or misread.
#pragma once

#include <muster/log.hpp>
#include <span>

#include "framework/mca/catalog.hpp"

namespace muster::mca {

/// See Registry::check.
void check_settings(const Settings& settings, Catalog& catalog, std::span<const Parameter> runtime_parameters, Log& log,
                    const std::string& host_name);

}  // namespace muster::mca
