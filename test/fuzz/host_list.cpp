// Any text as --host, a hostfile and a rankfile: it gives safe names that survive the launch message, or a usage error.
#include "framework/hosts/host_list.hpp"

#include <cstdlib>

#include "framework/hosts/host_identity.hpp"
#include "framework/hosts/named_hosts.hpp"
#include "framework/hosts/rankfile.hpp"

namespace {

using namespace muster;

template <class Parse>
void try_hosts(Parse parse) try {
  const std::vector<Host> hosts = merge_hosts(parse(), ThisHost("here"));
  HostList list;
  for (const Host& host : hosts) list.push_back(host.name);
  list = decode<HostList>(encode(list));
  for (std::uint32_t index = 0; index < hosts.size(); ++index) {
    const std::string& name = hosts[index].name;
    if (list[index] != name || name.empty() || name[0] == '-' || name.find_first_of(" \n;$`'\"\\&|<>()*") != name.npos)
      std::abort();
  }
} catch (const Error& error) {
  if (error.status() != status::usage) std::abort();
}

/// Ranges of thousands of hosts only slow the search down. The unit tests cover the limit.
bool has_long_ranges(std::string_view text) {
  std::size_t digits = 0;
  bool in_brackets = false;
  for (const char letter : text) {
    in_brackets = letter == '[' || (in_brackets && letter != ']');
    if (in_brackets && letter >= '1' && letter <= '9') ++digits;
    if (in_brackets && letter == '0' && digits > 0) ++digits;
  }
  return digits > 4;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  if (has_long_ranges(text)) return -1;
  try_hosts([&] { return parse_host_options({text}).listed; });
  try_hosts([&] { return parse_hostfiles({{"file", decode_lines(text, "file")}}).listed; });
  try_hosts([&] { return parse_rankfile(decode_lines(text, "file"), "file", ThisHost("here")).hosts; });
  return 0;
}
