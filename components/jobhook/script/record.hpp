#pragma once

#include <muster/jobhook.hpp>

namespace muster::jobhook_script {

/// A finished job as one line of JSON. docs/json.md has its fields.
std::string record_of(hook::Job job);

}  // namespace muster::jobhook_script
