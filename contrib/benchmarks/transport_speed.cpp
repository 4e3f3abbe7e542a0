// Latency and bandwidth of a link, on whichever transport is chosen.
//
//   muster-transport-speed [--mca NAME VALUE]... [--seconds S] [AGENT...]
//
// It starts its other half through the agent (`ssh n2`), or on this host, and prints a JSON object for each size.
#include <sodium.h>

#include <cstdio>
#include <muster/codec.hpp>

#include "framework/mca/values.hpp"
#include "framework/os/children.hpp"
#include "framework/os/stream_connection.hpp"
#include "runtime/link/switchboard.hpp"
#include "runtime/parameters/links.hpp"

namespace {

using namespace muster;
using namespace std::chrono_literals;

constexpr const char* serve_option = "--serve";

/// What the other half reads on its standard input.
struct Briefing {
  Bytes key;
  std::vector<mca::Setting> settings;
};

struct Plan {
  std::vector<mca::Setting> options;
  Duration time = 500ms;
  std::vector<std::string> agent;
};

Bytes random_bytes(std::size_t size) {
  Bytes bytes(size, '\0');
  randombytes_buf(bytes.data(), size);
  return bytes;
}

void print_line(std::FILE* stream, const std::string& line) { (void)std::fprintf(stream, "%s\n", line.c_str()); }

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.overlay({{*entry}});
  return environment;
}

/// This program is installed beside the components.
Installation own_installation() {
  Installation installation = Installation::of_this_program();
  installation.components = folder_of(installation.program);
  return installation;
}

struct World {
  World(EventLoop& loop, const mca::Settings& settings)
      : children(loop),
        services{loop,         children, [](const std::string& line) { print_line(stderr, line); },
                 random_bytes, "",       own_environment()},
        catalog(own_installation(), settings, services.environment),
        registry(services, catalog, settings) {}

  Children children;
  mca::Services services;
  mca::Catalog catalog;
  mca::Registry registry;
};

/// Sends `request`, if there is one, and waits for one message.
Bytes exchange(EventLoop& loop, Connection& connection, const Bytes& request) {
  Bytes answer;
  if (!request.empty()) connection.send(request, {});
  connection.start({.on_message = [&](const Buffer& message) { answer = message.view(); },
                    .on_closed = [](const Error& why) { throw why.at("the other half"); }});
  while (answer.empty()) loop.turn(true);
  return answer;
}

/// Answers "echo" with the same payload and "sync" with none, and swallows the rest.
void serve() {
  EventLoop loop;
  auto agent = connection_over(loop, Descriptor(::dup(STDIN_FILENO)), Descriptor(::dup(STDOUT_FILENO)));
  const auto briefing = decode<Briefing>(exchange(loop, *agent, {}));
  World world(loop, mca::Settings::received(briefing.settings, own_installation()));
  std::unique_ptr<link::Link> link;
  link::Switchboard board(world.registry, briefing.key, [&](auto accepted, BytesView /*greeting*/) {
    link = std::move(accepted);
    const auto answer = [&](BytesView header, Buffer payload) {
      if (!header.empty()) link->send_clear({}, header == "echo" ? std::move(payload) : Buffer());
    };
    link->start({.on_closed = [&](const Error&) { loop.stop(); }, .on_clear_message = answer});
  });
  agent->send(encode(board.listen(0)), {});
  agent.reset();
  const Handle on_streams = board.answer_on({"pipe", "0,1"});
  const Handle patience = loop.after(1min, [&] {
    if (!link) throw Error("nobody called");
  });
  loop.run();
}

class Meter {
 public:
  Meter(EventLoop& loop, std::unique_ptr<link::Link> link, Duration time)
      : loop_(loop), link_(std::move(link)), time_(time) {
    link_->start({.on_closed = [](const Error& why) { throw why.at("the link"); },
                  .on_clear_message = [this](BytesView, const Buffer&) { answered_ = true; }});
  }

  void report(std::size_t size) {
    const Buffer payload(Bytes(size, 'x'));
    std::size_t burst = 1;
    const auto send_burst = [&] {
      for (std::size_t count = 0; count < burst; ++count) link_->send_clear({}, payload);
      ask("sync", {});
    };
    // Warms up, and finds a burst that dwarfs the round trip at its end.
    while (microseconds_for(send_burst, {}) < static_cast<double>(time_.count()) / 10) burst *= 2;
    const double stream = microseconds_for(send_burst, time_);
    const double round_trip = microseconds_for([&] { ask("echo", payload); }, time_);
    std::printf("{\"transport\": \"%s\", \"bytes\": %zu, \"round_trip_us\": %.1f, \"megabytes_per_second\": %.1f}\n",
                link_->transport().c_str(), size, round_trip, static_cast<double>(burst * size) / stream);
  }

 private:
  void ask(const char* header, const Buffer& payload) {
    link_->send_clear(header, payload);
    for (answered_ = false; !answered_;) loop_.turn(true);
  }

  /// The mean of the runs that fill `time`.
  double microseconds_for(const Callback& action, Duration time) {
    const Duration start = loop_.now();
    for (int runs = 1;; ++runs) {
      action();
      if (const Duration spent = loop_.now() - start; spent >= time) return static_cast<double>(spent.count()) / runs;
    }
  }

  EventLoop& loop_;
  std::unique_ptr<link::Link> link_;
  Duration time_;
  bool answered_ = false;
};

void measure(const Plan& plan) {
  EventLoop loop;
  World world(loop, mca::Settings::gather({plan.options}, own_environment(), own_installation()));
  world.registry.check(std::array{link::fallback_delay, link::handshake_timeout});

  Pipe to_peer = Pipe::open();
  Pipe from_peer = Pipe::open();
  Command command{plan.agent, own_environment()};
  command.arguments.insert(command.arguments.end(), {own_installation().program, serve_option});
  command.descriptors = {{to_peer.read.get(), 0}, {from_peer.write.get(), 1}, {2, 2}};
  bool peer_ended = false;
  const auto peer = world.children.spawn(command, [&](const Exit&) { peer_ended = true; });
  to_peer.read = {};
  from_peer.write = {};

  const Briefing briefing{random_bytes(link::key_size), world.registry.settings().for_daemons()};
  auto agent = connection_over(loop, Descriptor(::dup(from_peer.read.get())), Descriptor(::dup(to_peer.write.get())));
  auto contact = decode<link::Contact>(exchange(loop, *agent, encode(briefing)));
  agent.reset();
  contact.push_back({"pipe", concat(from_peer.read.get(), ',', to_peer.write.get())});

  std::optional<Meter> meter;
  link::Switchboard board(world.registry, briefing.key, {});
  const Handle dialing =
      board.dial(contact, 0, {}, 1min, [&](auto made) { meter.emplace(loop, std::move(made.value()), plan.time); });
  while (!meter) loop.turn(true);
  for (const std::size_t size : {8, 1024, 65536, 1 << 20}) meter->report(size);
  meter.reset();
  to_peer.write = {};
  while (!peer_ended) loop.turn(true);
}

Plan read_plan(std::span<const std::string> words) {
  Plan plan;
  while (!words.empty() && words[0].starts_with('-')) {
    if (words[0] == "--mca" && words.size() >= 3) {
      plan.options.push_back({words[1], words[2]});
      words = words.subspan(3);
    } else if (words[0] == "--seconds" && words.size() >= 2) {
      plan.time = mca::parse_duration(words[1]);
      words = words.subspan(2);
    } else {
      throw usage_error("usage: muster-transport-speed [--mca NAME VALUE]... [--seconds S] [AGENT...]");
    }
  }
  plan.agent.assign(words.begin(), words.end());
  return plan;
}

}  // namespace

int main(int count, char** arguments) {
  try {
    mca::preload_components();
    const std::vector<std::string> words(arguments + 1, arguments + count);
    words.size() == 1 && words[0] == serve_option ? serve() : measure(read_plan(words));
    return 0;
  } catch (const Error& error) {
    print_line(stderr,
               concat("muster-transport-speed: ", error.what(), error.remedy().empty() ? "" : ". ", error.remedy()));
    return error.status();
  }
}
