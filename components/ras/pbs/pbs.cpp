// ras/pbs: the hosts of the PBS or Torque job that Muster runs in. PBS_NODEFILE names a host once for each slot.
#include <muster/ras.hpp>
#include <unordered_map>

#include "framework/toolbox/host_pattern.hpp"
#include "framework/toolbox/text_file.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::pbs {
namespace {

constexpr std::size_t max_file_bytes = 256 << 20;

std::vector<Host> read_node_file(const std::string& path) {
  std::vector<Host> hosts;
  std::unordered_map<std::string, std::size_t> index;
  for (const TextLine& line : read_lines(path, "PBS_NODEFILE", max_file_bytes)) {
    const std::string name(trim(line.text));
    if (name.empty()) continue;
    try {
      check_name(name, "host", "._-:");
    } catch (const Error& error) {
      throw error.at(concat(path, ':', line.number));
    }
    const auto [entry, is_new] = index.try_emplace(name, hosts.size());
    if (is_new) hosts.push_back({.name = name, .slots_are_limit = true});
    ++hosts[entry->second].slots;
  }
  if (hosts.empty()) throw Error("PBS_NODEFILE names no host").at(path);
  return hosts;
}

class PbsAllocation final : public Ras {
 public:
  explicit PbsAllocation(Context& context) : path_(context.environment().get("PBS_NODEFILE").value_or("")) {}

  Refusal unavailable() override {
    if (!path_.empty()) return std::nullopt;
    return "not inside a PBS job: PBS_NODEFILE is not set";
  }

  std::vector<Host> allocate(const std::vector<Host>& /*named*/) override {
    try {
      return read_node_file(path_);
    } catch (const Error& error) {
      throw usage_error(error.cause(), "run Muster on the job's first host, or ignore the PBS job with --mca ras ^pbs")
          .at(error.place());
    }
  }

 private:
  std::string path_;
};

}  // namespace
}  // namespace muster::pbs

MUSTER_COMPONENT(ras, pbs, muster::pbs::PbsAllocation, .priority = 40,
                 .summary = "takes the hosts of the surrounding PBS job");
