// `muster join`.
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/dvm/discovery.hpp"
#include "runtime/cli/dvm/key_file.hpp"
#include "runtime/cli/watchdog.hpp"
#include "runtime/daemon/system/main.hpp"

namespace muster::cli {

int join_dvm(daemon::System& system, const CommandLine& line) {
  const Bytes key = read_key_file(line.joining.key_file);
  const link::Contact head = find_head(system, line.joining, key, line.timeout);
  watchdog::stop();
  const Host host{.name = system.registry().services().host_name,
                  .slots = line.joining.slots,
                  .slots_are_limit = line.joining.slots > 0};
  return daemon::run_joined(system, key, head, host);
}

}  // namespace muster::cli
