// A plugin that uses the framework: muster run --mca odls welcome printenv GREETING
#include <muster/odls.hpp>

#include "greeting.hpp"

namespace {

class Welcome final : public muster::Odls {
 public:
  explicit Welcome(muster::Context& context) : context_(context) {}

  std::unique_ptr<muster::Process> launch(muster::RankLaunch launch, muster::ExitHandler on_exit) override {
    auto* frameworks = context_.extension<muster::Frameworks>();
    if (frameworks == nullptr) throw muster::Error("this Muster has no frameworks of third parties", "upgrade it");
    launch.command.environment.set("GREETING", frameworks->select<Greeting>().greet(launch.rank));
    return context_.processes().spawn(launch.command, std::move(on_exit));
  }

 private:
  muster::Context& context_;
};

}  // namespace

MUSTER_COMPONENT(odls, welcome, Welcome, .priority = 1, .summary = "gives each rank a GREETING");
