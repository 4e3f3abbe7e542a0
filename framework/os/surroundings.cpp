#include "framework/os/surroundings.hpp"

#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <muster/error.hpp>

namespace muster {

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.entries.emplace_back(*entry);
  return environment;
}

std::string own_host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

Bytes random_bytes(std::size_t size) {
  Bytes bytes(size, '\0');
  if (getrandom(bytes.data(), size, 0) != static_cast<ssize_t>(size)) throw os_error("cannot get random bytes");
  return bytes;
}

void print_to_error(const std::string& line) {
  const std::string whole = line + '\n';
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, whole.data(), whole.size());
}

}  // namespace muster
