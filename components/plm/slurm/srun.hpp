// The command line and environment of the one srun.
#pragma once

#include <muster/plm.hpp>

#include "survey.hpp"

namespace muster::slurm {

struct SrunSettings {
  std::string program;
  std::vector<std::string> options;
};

struct Srun {
  /// Without its standard streams.
  Command command;
  /// srun reads the nodes from files, since those of the largest machines do not fit into one argument.
  std::vector<Descriptor> node_lists;
};

/// For a launch with no command, the step takes nothing of the job's.
Srun make_srun(const Context& context, const SrunSettings& settings, const DaemonLaunch& launch,
               const Findings& findings);

}  // namespace muster::slurm
