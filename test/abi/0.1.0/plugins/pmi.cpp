// Tells ranks how to find each other. This one does so with variables alone. A protocol would also give each rank a
// socket in prepare(), watch it on the loop, and turn its requests into calls of the PmiServices.
#include <muster/pmi.hpp>

namespace {

class Session final : public muster::PmiSession {
 public:
  explicit Session(const muster::Job& job) : job_(job) {}

  void prepare(muster::Rank rank, muster::Command& command) override {
    command.environment.set("FIRST_HOST", job_.host_name(job_.host_of(0)));
    command.environment.set("NEXT_HOST", job_.host_name(job_.host_of((rank + 1) % job_.size())));
  }

 private:
  const muster::Job& job_;
};

class PluginClass final : public muster::Pmi {
 public:
  std::unique_ptr<muster::PmiSession> serve(const muster::Job& job, muster::PmiServices& /*services*/) override {
    return std::make_unique<Session>(job);
  }
};

}  // namespace

MUSTER_COMPONENT(pmi, plugin_name, PluginClass, .priority = 1, .summary = "tells each rank its neighbour's host");
