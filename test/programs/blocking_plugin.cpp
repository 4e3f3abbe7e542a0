// The odls component "blocking". Its launch() of the program "block" makes the file "blocked" and never returns.
#include <fcntl.h>
#include <unistd.h>

#include <muster/odls.hpp>

namespace {

class Blocking final : public muster::Odls {
 public:
  explicit Blocking(muster::Context& context) : context_(context) {}

  std::unique_ptr<muster::Process> launch(muster::RankLaunch launch, muster::ExitHandler on_exit) override {
    if (launch.command.arguments.front() != "block")
      return context_.processes().spawn(launch.command, std::move(on_exit));
    ::close(::open((launch.command.directory + "/blocked").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    while (true) ::pause();
  }

 private:
  muster::Context& context_;
};

}  // namespace

MUSTER_COMPONENT(odls, blocking, Blocking, .priority = 99);
