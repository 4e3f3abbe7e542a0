// A pmi component that shows ranks, in variables, what its session is told.
#include <muster/pmi_extensions.hpp>

namespace {

class Session final : public muster::ExtendedPmiSession {
 public:
  Session(const muster::Job& job, muster::ExtendedPmiServices& services) : job_(job), services_(services) {}

  void open(muster::Callback done) override {
    // Twice at once, as two components would.
    services_.topology([](const auto& /*path*/) {});
    services_.topology([this, done](const muster::Result<std::string>& path) {
      topology_ = path.ok() ? path.value() : path.error().what();
      done();
    });
  }

  void prepare(muster::Rank rank, muster::Command& command) override {
    const auto program = services_.program(job_.program_of(rank));
    command.environment.set("TOPOLOGY", topology_);
    command.environment.set("PROCESS_SET", program.process_set);
    command.environment.set("POLICIES", muster::concat(program.map_by, ' ', program.rank_by, ' ', program.bind_to));
  }

 private:
  const muster::Job& job_;
  muster::ExtendedPmiServices& services_;
  std::string topology_;
};

class Revealing final : public muster::Pmi {
 public:
  std::unique_ptr<muster::PmiSession> serve(const muster::Job& job, muster::PmiServices& services) override {
    return std::make_unique<Session>(job, *services.extension<muster::ExtendedPmiServices>());
  }
};

}  // namespace

MUSTER_COMPONENT(pmi, revealing, Revealing, .priority = 1, .summary = "shows ranks what their session is told");
