// Starts a host's ranks. This one gives each a variable first; launch() may change anything about the command.
#include <array>
#include <muster/odls.hpp>

namespace {

// Users set it with `--mca odls_plugin_name_label TEXT`, and `muster info` lists it.
constexpr muster::Parameter label{.name = "label",
                                  .type = muster::Parameter::Type::string,
                                  .default_value = "plugin_name",
                                  .help = "What the ranks find in STARTED_BY"};
constexpr std::array parameters{label};

class PluginClass final : public muster::Odls {
 public:
  explicit PluginClass(muster::Context& context) : context_(context) {}

  std::unique_ptr<muster::Process> launch(muster::RankLaunch launch, muster::ExitHandler on_exit) override {
    launch.command.environment.set("STARTED_BY", context_.parameters().string(label));
    context_.log().at(muster::verbosity::choice, "plugin_name starts rank ", launch.rank);
    return context_.processes().spawn(launch.command, std::move(on_exit));
  }

 private:
  muster::Context& context_;
};

}  // namespace

MUSTER_COMPONENT(odls, plugin_name, PluginClass, .priority = 1, .summary = "starts ranks with a label",
                 .parameters = parameters);
