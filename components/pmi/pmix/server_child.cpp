#include "server_child.hpp"

#include "framework/toolbox/socket_pair.hpp"
#include "messages.hpp"

namespace muster::pmix {
namespace {

Environment server_environment(Environment environment) {
  std::erase_if(environment.entries, [](const std::string& entry) {  // Left by an outer launcher.
    return entry.starts_with("PMIX_") && !entry.starts_with("PMIX_MCA_") && !entry.starts_with("PMIX_INSTALL_");
  });
  environment.set("HWLOC_PLUGINS_PATH", "");  // hwloc's plugins take longer to load than all the rest.
  return environment;
}

}  // namespace

ServerChild::ServerChild(Context& context) {
  Descriptor their_messages;
  Descriptor their_handover;
  Descriptor their_errors;
  std::tie(messages, their_messages) = socket_pair_for("PMIx", more_descriptors);
  std::tie(handover, their_handover) = socket_pair_for("PMIx", more_descriptors, SOCK_SEQPACKET);
  std::tie(errors, their_errors) = socket_pair_for("PMIx", more_descriptors);
  const Command command{.arguments = {context.support_file("muster-pmix")},
                        .environment = server_environment(context.environment()),
                        .descriptors = {{their_errors.get(), STDERR_FILENO},
                                        {their_messages.get(), message_descriptor},
                                        {their_handover.get(), client_descriptor}}};
  process = context.processes().spawn(command, [this](const Exit& exit) {
    const auto handler = on_exit;
    handler(exit);
  });
}

}  // namespace muster::pmix
