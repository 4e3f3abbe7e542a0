// ras/pbs: the hosts of the PBS or Torque job that Muster runs in. PBS_NODEFILE names a host once for each slot.
#include <algorithm>
#include <cctype>
#include <muster/ras.hpp>
#include <unordered_map>

namespace muster::pbs {
namespace {

constexpr const char* remedy = "Run Muster on the job's first host, or ignore the PBS job with --mca ras ^pbs.";
constexpr std::size_t max_file_bytes = 256 << 20;
constexpr std::size_t max_name_bytes = 255;

std::string read_node_file(const std::string& path) {
  const auto unreadable = [&] {
    return usage_error(os_error(concat("cannot read PBS_NODEFILE ", path)).cause(), remedy);
  };
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw unreadable();
  std::string text;
  std::array<char, 65536> block{};
  while (const auto size = ::read(file.get(), block.data(), block.size())) {
    if (size < 0) throw unreadable();
    text.append(block.data(), size);
    if (text.size() > max_file_bytes) throw usage_error("larger than 256 MiB", remedy).at(path);
  }
  return text;
}

/// Removes the first line from `text` and returns it without the blanks around it.
std::string_view take_line(std::string_view& text) {
  auto line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  line.remove_prefix(std::min(line.find_first_not_of(" \t\r"), line.size()));
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

bool is_host_name(std::string_view name) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '.' || c == '_' || c == ':'; };
  return name.size() <= max_name_bytes && name.front() != '-' && std::ranges::all_of(name, allowed);
}

class PbsAllocation : public Ras {
 public:
  explicit PbsAllocation(Context& context) : path_(context.environment().get("PBS_NODEFILE").value_or("")) {}

  Refusal unavailable() override {
    if (!path_.empty()) return std::nullopt;
    return "not inside a PBS job: PBS_NODEFILE is not set";
  }

  std::vector<Host> allocate(const std::vector<Host>& /*named*/) override {
    const auto text = read_node_file(path_);
    std::vector<Host> hosts;
    std::unordered_map<std::string_view, std::size_t> index;
    std::string_view rest = text;
    for (std::size_t line = 1; !rest.empty(); ++line) {
      const auto name = take_line(rest);
      if (name.empty()) continue;
      if (!is_host_name(name)) throw usage_error("expected one host name", remedy).at(concat(path_, ':', line));
      const auto [entry, is_new] = index.try_emplace(name, hosts.size());
      if (is_new) hosts.push_back({.name = std::string(name), .slots_are_limit = true});
      ++hosts[entry->second].slots;
    }
    if (hosts.empty()) throw usage_error("PBS_NODEFILE names no host", remedy).at(path_);
    return hosts;
  }

 private:
  std::string path_;
};

}  // namespace
}  // namespace muster::pbs

MUSTER_COMPONENT(ras, pbs, muster::pbs::PbsAllocation, .priority = 40,
                 .summary = "takes the hosts of the surrounding PBS job");
