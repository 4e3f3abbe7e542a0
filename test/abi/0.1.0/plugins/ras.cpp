// Finds the hosts that a job may use. This one takes them from a parameter; yours may ask a scheduler.
#include <array>
#include <muster/ras.hpp>

namespace {

constexpr muster::Parameter pool{.name = "pool",
                                 .type = muster::Parameter::Type::list,
                                 .default_value = "",
                                 .help = "The hosts of the allocation; empty for those that the user names"};
constexpr std::array parameters{pool};

// Outside its scheduler a component steps aside: override unavailable() to say why.
class PluginClass final : public muster::Ras {
 public:
  explicit PluginClass(muster::Context& context) : context_(context) {}

  std::vector<muster::Host> allocate(const std::vector<muster::Host>& named) override {
    std::vector<muster::Host> hosts;
    for (const auto& name : context_.parameters().list(pool)) hosts.emplace_back().name = name;
    if (hosts.empty()) hosts = named;
    if (hosts.empty()) hosts.emplace_back().name = context_.host_name();
    context_.log().at(muster::verbosity::choice, "plugin_name found ", hosts.size(), " hosts");
    return hosts;
  }

 private:
  muster::Context& context_;
};

}  // namespace

MUSTER_COMPONENT(ras, plugin_name, PluginClass, .priority = -1, .summary = "takes the hosts from a parameter",
                 .parameters = parameters);
