// The command line and environment of the one srun.
#pragma once

#include <muster/plm.hpp>

namespace muster::slurm {

struct SrunSettings {
  std::string program;
  std::vector<std::string> options;
  /// srun has --external-launcher, from Slurm 23.11 on. Such a step gets all of the job's resources, and takes none
  /// from other steps.
  bool has_external_launcher = false;
};

struct Srun {
  /// Without its standard streams.
  Command command;
  /// srun reads the nodes from files, since those of the largest machines do not fit into one argument.
  std::vector<Descriptor> node_lists;
};

/// For a launch with no command, the step takes none of the job's resources.
Srun make_srun(const Context& context, const SrunSettings& settings, const DaemonLaunch& launch);

/// A file in memory, which srun can read at its own pace.
Descriptor file_holding(BytesView bytes);

}  // namespace muster::slurm
