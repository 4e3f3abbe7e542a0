// Any bytes as a rank's PMI-1 and PMI-2 requests. What they mean does not depend on how they are cut into reads, and
// any value survives a PMI-2 message.
#include <cstdlib>

#include "components/pmi/simple/spawn.hpp"

namespace {

using namespace muster;
using simple::SimpleRequest;

/// A line for each request, and one for the error that ends them.
std::string transcript(std::string_view bytes, std::size_t read_size) {
  std::string input;
  std::string lines;
  pmi_call::Spawn spawn;
  try {
    for (std::size_t next = 0; next < bytes.size(); next += read_size) {
      input += bytes.substr(next, read_size);
      while (const auto request = SimpleRequest::take(input)) {
        lines += concat(request->version, request->command, request->size(), '\n');
        if (request->command != "spawn") continue;
        if (request->version == 2) spawn = simple::read_pmi2_spawn(*request);
        if (request->version == 2 || simple::add_pmi1_part(spawn, *request)) lines += encode(std::exchange(spawn, {}));
      }
    }
  } catch (const Error& error) {
    lines += error.what();
  }
  return lines;
}

bool survives_pmi2(const std::string& value) {
  std::string message = simple::pmi2_message("kvs-put", {{"value", value}, {"key", "k"}});
  const auto request = SimpleRequest::take(message);
  return request && request->text("value") == value && request->text("key") == "k" && message.empty();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  if (transcript(bytes, size) != transcript(bytes, 1 + size % 7)) std::abort();
  if (!survives_pmi2(bytes.substr(0, simple::longest_value))) std::abort();
  return 0;
}
