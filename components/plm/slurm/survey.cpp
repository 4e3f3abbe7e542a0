#include "survey.hpp"

#include <sys/mman.h>

#include <charconv>

#include "framework/toolbox/slurm_job.hpp"
#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"
#include "task_protocol.hpp"

namespace muster::slurm {
namespace {

constexpr auto requests_across_nodes = std::to_array<std::string_view>(
    {"SLURM_GPUS", "SLURM_GPUS_PER_TASK", "SLURM_GPUS_PER_SOCKET", "SLURM_NTASKS_PER_GPU"});

/// "gpu:a100:2(IDX:0,3),gpu:1(IDX:4),nic:1" has 3.
std::uint32_t gpus_in(std::string_view resources) {
  std::uint32_t sum = 0;
  for (const std::string& item : split(resources, ',')) {
    const std::string counted = item.substr(0, item.find('('));
    std::uint32_t count = 0;
    if (counted.starts_with("gpu:")) std::from_chars(&counted[counted.rfind(':') + 1], &counted[counted.size()], count);
    sum += count;
  }
  return sum;
}

/// Of scontrol's lines such as "Nodes=n[1-2] CPU_IDs=0-3 Mem=0 GRES=gpu:4(IDX:0-3)".
std::map<std::string, std::uint32_t> gpus_by_node(std::string_view details) {
  constexpr std::string_view nodes_key = "Nodes=";
  constexpr std::string_view resources_key = " GRES=";
  std::map<std::string, std::uint32_t> gpus;
  for (const std::string& line : split(details, '\n')) {
    const std::size_t resources = line.find(resources_key);
    if (!line.starts_with(nodes_key) || resources == std::string::npos) continue;
    for (const std::string& node : expand_nodes(line.substr(nodes_key.size(), line.find(' ') - nodes_key.size())))
      gpus[node] = gpus_in(line.substr(resources + resources_key.size()));
  }
  return gpus;
}

}  // namespace

Descriptor file_holding(BytesView bytes) {
  Descriptor file(::memfd_create("muster", MFD_CLOEXEC));
  if (!file || ::pwrite(file.get(), bytes.data(), bytes.size(), 0) != static_cast<ssize_t>(bytes.size()))
    throw os_error("cannot make a file in memory");
  return file;
}

Survey::Survey(Context& context, std::string srun, std::function<void(const Findings&)> on_done)
    : context_(context), srun_(std::move(srun)), on_done_(std::move(on_done)) {
  // Its --help does not list the option.
  ask({srun_, "--external-launcher", "--version"}, [this](const auto& answer) {
    if (answer) return on_done_({.has_external_launcher = true});
    count_gpus();
  });
}

void Survey::count_gpus() {
  const Environment& environment = context_.environment();
  if (std::ranges::none_of(environment.entries, [](auto& entry) { return is_among(requests_across_nodes, entry); }))
    return on_done_({});
  const std::string beside_srun = srun_.substr(0, srun_.rfind('/') + 1) + "scontrol";
  const std::string scontrol = ::access(beside_srun.c_str(), X_OK) == 0 ? beside_srun : "scontrol";
  ask({scontrol, "--details", "show", "job", environment.get("SLURM_JOB_ID").value_or("")},
      [this](const auto& answer) { on_done_({.gpus_by_node = gpus_by_node(answer.value_or(""))}); });
}

void Survey::ask(std::vector<std::string> words, std::function<void(const std::optional<std::string>&)> then) {
  auto on_exit = [this, then](const Exit& exit) {
    then(exit.code == 0 && exit.signal == 0 ? contents_of(concat("/proc/self/fd/", output_.get())) : std::nullopt);
  };
  try {
    output_ = file_holding({});
    process_ = context_.processes().spawn({.arguments = std::move(words),
                                           .environment = context_.environment(),
                                           .descriptors = {{output_.get(), STDOUT_FILENO}}},
                                          on_exit);
  } catch (const Error&) {
    failing_ = context_.loop().after({}, [then = std::move(then)] { then(std::nullopt); });
  }
}

}  // namespace muster::slurm
