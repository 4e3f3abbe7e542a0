#include "runtime/cli/singleton.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <muster/descriptor.hpp>

#include "framework/toolbox/numbers.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/output/console.hpp"

namespace muster::cli {

namespace {

Descriptor connect_to_loopback(std::uint16_t port) {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
  return socket;
}

/// MPICH 5 goes on to send its requests after the first refusal, and crashes if it finds the socket closed.
void refuse_until_closed(const Descriptor& socket) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) silence(stream);
  const std::string_view refusal = "cmd=refused rc=-1\n";
  std::array<char, 4096> request{};
  while (::send(socket.get(), refusal.data(), refusal.size(), MSG_NOSIGNAL) > 0 &&
         ::recv(socket.get(), request.data(), request.size(), 0) > 0) {
  }
}

}  // namespace

std::optional<std::uint16_t> singleton_port(std::span<const std::string> arguments) {
  if (!arguments.empty() && arguments[0] == "-v") arguments = arguments.subspan(1);
  if (arguments.size() < 2 || arguments[0] != "-pmi_args") return std::nullopt;
  return whole_number<std::uint16_t>(arguments[1]);
}

int refuse_singleton(std::uint16_t port) {
  const int status = status_of([]() -> int {
    throw usage_error("an MPICH program that was started without a launcher asked for one, as a spawn does",
                      "Muster cannot adopt a running program: start it with `mpiexec -n 1 PROGRAM`");
  });
  if (const Descriptor socket = connect_to_loopback(port)) refuse_until_closed(socket);
  return status;
}

}  // namespace muster::cli
