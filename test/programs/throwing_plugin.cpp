// The odls component "faulty", which throws while it is opened, or with THROW_ON_LOAD set already while it is loaded.
#include <cstdlib>
#include <muster/odls.hpp>
#include <stdexcept>

namespace {

const bool is_loaded = std::getenv("THROW_ON_LOAD") == nullptr ? true : throw std::runtime_error("no licence file");

class Throwing final : public muster::Odls {
 public:
  Throwing() { throw std::runtime_error("no licence server"); }
  std::unique_ptr<muster::Process> launch(muster::RankLaunch, muster::ExitHandler) override { return nullptr; }
};

}  // namespace

MUSTER_COMPONENT(odls, faulty, Throwing, .priority = 99);
