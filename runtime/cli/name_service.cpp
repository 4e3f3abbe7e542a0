#include "runtime/cli/name_service.hpp"

#include <sys/wait.h>

#include <atomic>
#include <future>
#include <muster/codec.hpp>
#include <thread>

#include "framework/hosts/host_aliases.hpp"
#include "framework/mca/guard.hpp"
#include "framework/toolbox/network.hpp"
#include "runtime/cli/output/writer.hpp"

namespace muster::cli {

namespace {

using Addresses = std::vector<std::string>;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds time_until_more_threads{2};

Addresses addresses_of(const std::string& name) {
  const auto found = look_up_host(name);
  if (!found.ok()) return {};
  Addresses addresses;
  for (const Endpoint& each : found.value()) addresses.push_back(each.host());
  return addresses;
}

/// A look-up cannot be cancelled, and its thread may hold locks of the C library. So look-ups run in a child process.
/// One thread is the quickest for names that the host knows itself, so the threads double only while names wait.
[[noreturn]] void answer_and_exit(const std::vector<std::string>& names, Clock::time_point deadline,
                                  const Descriptor& out) {
  std::vector<std::promise<Addresses>> promises(names.size());
  std::vector<std::future<Addresses>> pending;
  pending.reserve(names.size());
  for (auto& promise : promises) pending.push_back(promise.get_future());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t at = 0; (at = next++) < names.size();) promises[at].set_value(addresses_of(names[at]));
  };
  std::size_t threads = 0;
  (void)mca::guard({}, [&] {
    while (next < names.size() && threads < names.size()) {
      for (const auto wanted = std::min(2 * threads + 1, names.size()); threads < wanted; ++threads)
        std::thread(work).detach();
      pending.back().wait_for(time_until_more_threads);
    }
  });
  std::vector<Addresses> answers(names.size());
  for (std::size_t at = 0; at < names.size() && threads > 0; ++at) {
    if (pending[at].wait_until(deadline) == std::future_status::ready) answers[at] = pending[at].get();
  }
  ::_exit(write_fully(out.get(), encode(answers)));
}

std::vector<Addresses> look_up(const std::vector<std::string>& names, Clock::time_point deadline) {
  if (names.empty() || Clock::now() >= deadline) return {};
  Pipe pipe = Pipe::open();
  const pid_t child = ::fork();
  if (child == 0) answer_and_exit(names, deadline, pipe.write);
  pipe.write = {};
  Bytes answer;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = ::read(pipe.read.get(), block.data(), block.size())) > 0;)
    answer.append(block.data(), static_cast<std::size_t>(size));
  if (child > 0) ::waitpid(child, nullptr, 0);
  return answer.empty() ? std::vector<Addresses>() : decode<std::vector<Addresses>>(answer);
}

std::set<std::string> own_addresses() {
  std::set<std::string> own{"127.0.1.1"};  // Debian gives this address to a host's own name.
  for (const InterfaceAddress& each : interface_addresses()) own.insert(each.endpoint.host());
  return own;
}

}  // namespace

std::vector<mca::HostRecord> NameService::operator()(std::span<const std::string> names) {
  std::vector<std::string> unasked;
  for (const std::string& name : names) {
    const bool is_allowed = addresses_.size() < HostAliases::most_look_ups;
    if (is_allowed && !Endpoint::parse_host(name) && addresses_.try_emplace(name).second) unasked.push_back(name);
  }
  const auto deadline = Clock::now() + time_left_;
  for (std::size_t at = 0; Addresses & answer : look_up(unasked, deadline))
    addresses_[unasked[at++]] = std::move(answer);
  time_left_ = deadline - Clock::now();

  if (own_.empty()) own_ = own_addresses();
  std::vector<mca::HostRecord> records;
  for (const std::string& name : names) {
    Addresses addresses;
    if (const auto literal = Endpoint::parse_host(name)) addresses = {literal->host()};
    if (const auto known = addresses_.find(name); known != addresses_.end()) addresses = known->second;
    // All of a name's addresses must be this host's, since many hosts may share one, such as that of a container
    // bridge.
    const bool is_own = std::ranges::all_of(addresses, [this](auto& one) { return own_.contains(one); });
    records.push_back({addresses, is_own && !addresses.empty()});
  }
  return records;
}

}  // namespace muster::cli
