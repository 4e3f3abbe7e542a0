// Without a scheduler: the hosts that the user named, or else this one.
#include <muster/ras.hpp>

namespace {

using namespace muster;

class NamedHosts final : public Ras {
 public:
  explicit NamedHosts(Context& context) : context_(context) {}

  std::vector<Host> allocate(const std::vector<Host>& named) override {
    if (!named.empty()) return named;
    return {{.name = context_.host_name(), .origin = "this host's cores"}};
  }

 private:
  Context& context_;
};

}  // namespace

MUSTER_COMPONENT(ras, hosts, NamedHosts, .priority = 0, .summary = "takes the hosts that are named, or else this one");
