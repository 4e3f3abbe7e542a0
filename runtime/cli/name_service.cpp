#include "runtime/cli/name_service.hpp"

#include <netdb.h>
#include <sys/wait.h>

#include <future>
#include <muster/codec.hpp>

#include "framework/hosts/host_aliases.hpp"
#include "framework/mca/guard.hpp"
#include "framework/toolbox/network.hpp"
#include "runtime/cli/output/writer.hpp"

namespace muster::cli {

namespace {

using Addresses = std::vector<std::string>;

constexpr std::chrono::seconds patience_with_name_server{1};

Addresses addresses_of(const std::string& name) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  Addresses addresses;
  if (::getaddrinfo(name.c_str(), nullptr, &wanted, &found) != 0) return addresses;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next)
    addresses.push_back(Endpoint(*each->ai_addr).host());
  ::freeaddrinfo(found);
  return addresses;
}

/// A look-up cannot be called off, and its thread may hold locks of the C library. So this has a process to itself.
[[noreturn]] void answer_and_exit(const std::vector<std::string>& names, const Descriptor& out) {
  const auto deadline = std::chrono::steady_clock::now() + patience_with_name_server;
  std::vector<std::future<Addresses>> pending;
  (void)mca::guard({}, [&] {
    for (const std::string& name : names) pending.push_back(std::async(std::launch::async, addresses_of, name));
  });
  std::vector<Addresses> answers(names.size());
  for (std::size_t at = 0; at < pending.size(); ++at) {
    if (pending[at].wait_until(deadline) == std::future_status::ready) answers[at] = pending[at].get();
  }
  ::_exit(write_fully(out.get(), encode(answers)));
}

std::vector<Addresses> look_up(const std::vector<std::string>& names) {
  if (names.empty()) return {};
  Pipe pipe = Pipe::open();
  const pid_t child = ::fork();
  if (child == 0) answer_and_exit(names, pipe.write);
  pipe.write = {};
  Bytes answer;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = ::read(pipe.read.get(), block.data(), block.size())) > 0;)
    answer.append(block.data(), static_cast<std::size_t>(size));
  if (child > 0) ::waitpid(child, nullptr, 0);
  return answer.empty() ? std::vector<Addresses>(names.size()) : decode<std::vector<Addresses>>(answer);
}

std::set<std::string> own_addresses() {
  std::set<std::string> own{"127.0.1.1"};  // Debian gives that one to a host's own name.
  for (const InterfaceAddress& each : interface_addresses()) own.insert(each.endpoint.host());
  return own;
}

}  // namespace

std::vector<mca::HostRecord> NameService::operator()(std::span<const std::string> names) {
  std::vector<std::string> unasked;
  for (const std::string& name : names) {
    if (const auto address = Endpoint::parse_host(name)) addresses_[name] = {address->host()};
    if (!addresses_.contains(name) && unasked.size() < HostAliases::most_look_ups) unasked.push_back(name);
  }
  for (std::size_t at = 0; Addresses & answer : look_up(unasked)) addresses_[unasked[at++]] = std::move(answer);

  if (own_.empty()) own_ = own_addresses();
  std::vector<mca::HostRecord> records;
  for (const std::string& name : names) {
    const Addresses& addresses = addresses_[name];
    records.push_back({addresses, std::ranges::any_of(addresses, [this](auto& one) { return own_.contains(one); })});
  }
  return records;
}

}  // namespace muster::cli
