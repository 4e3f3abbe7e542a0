#include "test/support/sandbox.hpp"

#include <cstdlib>

#include "framework/os/children.hpp"
#include "framework/os/no_processes.hpp"
#include "framework/os/surroundings.hpp"
#include "test/support/check.hpp"

namespace muster::test {

namespace {

/// In a build folder the modules lie in libtool's .libs; once installed, they lie beside the contract runner.
Installation around_this_test() {
  Installation installation = Installation::of_this_program();
  installation.components = folder_of(installation.program);
  for (auto folder = installation.components; !folder.empty(); folder = folder_of(folder)) {
    if (::access((folder + "/config.status").c_str(), F_OK) != 0) continue;
    if (installation.components.starts_with(folder + "/test")) installation.components = folder + "/.libs";
    break;
  }
  return installation;
}

Environment only_path() {
  const char* path = std::getenv("PATH");
  return {{concat("PATH=", path != nullptr ? path : "/usr/bin:/bin")}};
}

}  // namespace

struct Sandbox::RealWorld {
  explicit RealWorld(bool has_loop) : loop(has_loop ? std::make_unique<EventLoop>() : nullptr) {
    if (loop) processes = std::make_unique<Children>(*loop);
  }

  std::unique_ptr<EventLoop> loop;
  std::unique_ptr<Processes> processes = std::make_unique<NoProcesses>();
};

Sandbox::Sandbox(const Values& values) : Sandbox(nullptr, values) {}

Sandbox::Sandbox(Loop& loop, const Values& values) : Sandbox(&loop, values) {}

Sandbox::Sandbox(Loop* loop, const Values& values)
    : real_(std::make_unique<RealWorld>(loop == nullptr)),
      services{.loop = loop != nullptr ? *loop : *real_->loop,
               .processes = *real_->processes,
               .print = [this](const std::string& line) { printed += line + '\n'; },
               .random = random_bytes,
               .host_name = "here",
               .environment = only_path()},
      catalog(around_this_test(), settings_of(values), {}),
      registry(services, catalog, settings_of(values)) {}

Sandbox::~Sandbox() = default;

EventLoop& Sandbox::loop() {
  CHECK(real_->loop);
  return *real_->loop;
}

void Sandbox::run_until(const std::function<bool()>& done, Duration patience) {
  bool timed_out = false;
  const Handle deadline = loop().after(patience, [&timed_out] { timed_out = true; });
  while (!done()) {
    if (timed_out) throw Failure{concat("what the test waits for did not happen in time\n", printed)};
    loop().turn(true);
  }
}

}  // namespace muster::test
