#include "runtime/cli/batch/job_file.hpp"

#include <map>
#include <set>

#include "framework/hosts/host_identity.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/options/foreign_options.hpp"
#include "runtime/cli/options/other_launchers.hpp"
#include "runtime/cli/session/submission.hpp"
#include "runtime/head/placement/allocation.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::cli {

namespace {

constexpr std::size_t longest_batch = std::size_t{256} << 20;

bool has_own_parameters(const CommandLine& line, const CommandLine& batch) {
  return line.parameters.options.size() > batch.parameters.options.size() ||
         line.parameters.tune_files.size() > batch.parameters.tune_files.size();
}

}  // namespace

JobFile::JobFile(mca::Registry& registry, const CommandLine& batch) : registry_(registry), batch_(batch) {
  const std::string& path = batch.operands.front();
  name_ = path == "-" ? "standard input" : path;
  jobs_ = read_lines(path == "-" ? "/dev/stdin" : path, "batch file", longest_batch);
  std::erase_if(jobs_,
                [](const TextLine& line) { return trim(line.text).empty() || trim(line.text).starts_with('#'); });

  std::set<Bytes> placements;
  for (std::size_t job = 0; job < jobs_.size(); ++job) {
    if (job > 0 && jobs_[job].text == jobs_[job - 1].text) continue;
    const protocol::PlacementRequest placement = parse(job).submit.placement;
    if (placements.insert(encode(placement)).second) examples_.push_back(job);
    for (const protocol::ProgramRequest& program : placement.programs) {
      const protocol::DeviceRequest& devices = program.devices;
      if (devices.is_wanted())
        jobs_per_gpu_ = std::max(jobs_per_gpu_, devices.is_shared_by_any() ? 1 : devices.ranks_each);
    }
  }
}

std::vector<Host> JobFile::hosts() const {
  if (batch_.programs.front().names_hosts() || examples_.empty()) return hosts_for(registry_, batch_);
  std::vector<Host> all;
  std::map<std::string, std::size_t> positions;
  for (const std::size_t job : examples_) {
    for (const Host& host : placement::allocate(registry_, parse(job).submit.placement)) {
      const bool is_here = ThisHost(registry_.services()).is(host.name);
      const auto [known, is_new] = positions.emplace(is_here ? "" : host.name, all.size());
      if (is_new) all.push_back(host);
      if (host.slots == 0 || (all[known->second].slots != 0 && host.slots > all[known->second].slots))
        all[known->second] = host;
    }
  }
  return all;
}

std::string JobFile::place_of(std::size_t job) const { return concat(name_, ':', jobs_[job].number); }

JobFile::Parsed JobFile::parse(std::size_t job) const {
  try {
    return parse_text(jobs_[job].text);
  } catch (const Error& error) {
    throw error.at(place_of(job));
  }
}

JobFile::Parsed JobFile::parse_text(const std::string& text) const {
  CommandLine line = parse_batch_line(batch_, split_words(text));
  std::optional<mca::Registry> own;
  if (has_own_parameters(line, batch_)) {
    own.emplace(registry_.services(), registry_.catalog(),
                gather_settings(line.parameters, registry_.services().environment));
    own->check(parameter::all);
  }
  mca::Registry& registry = own ? *own : registry_;
  add_foreign_options(line, registry, batch_);
  Parsed parsed{make_submission(registry, line), line.style};
  if (own || !batch_.dvm.empty()) parsed.submit.spec.settings = settings_of_job(registry);
  return parsed;
}

}  // namespace muster::cli
