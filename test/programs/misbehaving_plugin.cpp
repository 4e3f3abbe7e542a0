// The components "bad" of several frameworks, each of which does what its parameter `act` says, in the call that `in`
// names, on the hosts of `on`. Before that it makes the file "acting.HOST" in the folder `marks`.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <muster/grpcomm.hpp>
#include <muster/odls.hpp>
#include <muster/ras.hpp>
#include <muster/transport.hpp>
#include <stdexcept>
#include <thread>

namespace {

using namespace muster;
using namespace std::chrono_literals;

constexpr Parameter act{.name = "act", .type = Parameter::Type::string, .default_value = "", .help = "What to do"};
constexpr Parameter in{.name = "in", .type = Parameter::Type::string, .default_value = "", .help = "In which call"};
constexpr Parameter on{.name = "on", .type = Parameter::Type::list, .default_value = "", .help = "On which hosts"};
constexpr Parameter marks{.name = "marks", .type = Parameter::Type::string, .default_value = "", .help = "A folder"};
constexpr std::array parameters{act, in, on, marks};

volatile bool goes_on = true;
int* volatile nowhere = nullptr;

int recurse() { return goes_on ? recurse() + 1 : 0; }

class Mischief {
 public:
  explicit Mischief(Context& context) : context_(context) { visit("open"); }
  ~Mischief() { visit("close"); }

  void visit(std::string_view call) {
    const Parameters& values = context_.parameters();
    if (values.string(in) != call || std::ranges::count(values.list(on), context_.host_name()) == 0) return;
    ::close(::creat(concat(values.string(marks), "/acting.", context_.host_name()).c_str(), 0600));
    perform(values.string(act));
  }

  /// Visits "timer" once the file "go" is among the marks.
  void await_go() {
    if (context_.parameters().string(in) != "timer") return;
    timer_ = context_.loop().after(20ms, [this] {
      if (::access(concat(context_.parameters().string(marks), "/go").c_str(), F_OK) != 0) return await_go();
      visit("timer");
    });
  }

 private:
  void perform(const std::string& what) {
    if (what.starts_with("thread ")) return std::thread([this, what] { perform(what.substr(7)); }).detach();
    if (what == "throw") throw std::runtime_error("boom");
    if (what == "throw error") throw Error("boom");
    if (what == "throw 42") throw 42;
    if (what == "segv") *nowhere = 1;
    if (what == "overflow") recurse();
    if (what == "abort") std::abort();
    if (what == "exit") std::exit(0);
    if (what == "hang") ::sleep(600);
    if (what == "nap") {
      std::this_thread::sleep_for(2s);
      ::close(::creat(concat(context_.parameters().string(marks), "/rested").c_str(), 0600));
    }
    while (what == "spin" && goes_on) continue;
    while (what == "gate" && ::access(concat(context_.parameters().string(marks), "/go").c_str(), F_OK) != 0)
      ::usleep(10'000);
  }

  Context& context_;
  Handle timer_;
};

class BadOdls final : public Odls {
 public:
  explicit BadOdls(Context& context) : context_(context), mischief_(context) {}

  std::unique_ptr<Process> launch(RankLaunch launch, ExitHandler on_exit) override {
    mischief_.visit("launch");
    mischief_.await_go();
    return context_.processes().spawn(launch.command, [this, on_exit = std::move(on_exit)](const Exit& exit) {
      mischief_.visit("exit");
      on_exit(exit);
    });
  }

 private:
  Context& context_;
  Mischief mischief_;
};

class BadRas final : public Ras {
 public:
  explicit BadRas(Context& context) : mischief_(context) {}

  std::vector<Host> allocate(const std::vector<Host>& named) override {
    mischief_.visit("allocate");
    return named;
  }

 private:
  Mischief mischief_;
};

class BadGrpcomm final : public Grpcomm {
 public:
  explicit BadGrpcomm(Context& context) : mischief_(context) {}

  void allgather(Group& /*group*/) override { mischief_.visit("allgather"); }

 private:
  Mischief mischief_;
};

/// It carries nothing.
class BadTransport final : public Transport {
 public:
  explicit BadTransport(Context& context) : mischief_(context) { mischief_.await_go(); }

  std::unique_ptr<Listener> listen(AcceptHandler /*on_accept*/) override { return nullptr; }
  Handle connect(const std::string& /*address*/, ConnectHandler /*on_done*/) override { return nullptr; }

 private:
  Mischief mischief_;
};

}  // namespace

MUSTER_COMPONENT(odls, bad, BadOdls, .priority = 99, .parameters = parameters);
MUSTER_COMPONENT(ras, bad, BadRas, .priority = 999, .parameters = parameters);
MUSTER_COMPONENT(grpcomm, bad, BadGrpcomm, .priority = 999, .parameters = parameters);
MUSTER_COMPONENT(transport, bad, BadTransport, .priority = 99, .parameters = parameters);
