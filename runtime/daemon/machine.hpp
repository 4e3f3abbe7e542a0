// What a daemon needs of its host besides components. The simulator supplies its own.
#pragma once

#include <memory>
#include <muster/job.hpp>
#include <muster/process.hpp>

#include "framework/job/hardware.hpp"
#include "runtime/daemon/scratch.hpp"
#include "runtime/protocol/job_spec.hpp"

namespace muster::daemon {

class Machine : public Interface {
 public:
  virtual Hardware& hardware() = 0;
};

}  // namespace muster::daemon
