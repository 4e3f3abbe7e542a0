#include "runtime/cli/batch/job_list.hpp"

#include <map>
#include <set>

#include "framework/hosts/host_identity.hpp"
#include "framework/mca/guard.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/batch/shell_syntax.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/options/declarations.hpp"
#include "runtime/cli/options/foreign_options.hpp"
#include "runtime/cli/options/other_launchers.hpp"
#include "runtime/cli/session/submission.hpp"
#include "runtime/head/placement/allocation.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::cli {

namespace {

bool has_own_parameters(const CommandLine& line, const CommandLine& batch) {
  return line.parameters.options.size() > batch.parameters.options.size() ||
         line.parameters.tune_files.size() > batch.parameters.tune_files.size();
}

void warn_of_late_option(mca::Registry& registry, std::span<const std::string> words) {
  const auto late =
      std::find_if(std::ranges::find_if(words, Template::is_separator), words.end(), [](const auto& word) {
        return word.starts_with("--") && find_option(word.substr(2, word.find('=') - 2), in(Verb::batch)) != nullptr;
      });
  if (late != words.end())
    registry.log("runtime").warn(in_quotes(*late),
                                 " is taken as a value; an option of the batch stands before the program");
}

/// A user of GNU parallel may have meant a program, with values from a pipe.
std::vector<TextLine> read_batch_file(const std::string& path) try {
  return read_list(path, "batch file");
} catch (const Error& error) {
  if (path == "-" || !is_pipe(STDIN_FILENO) || ::access(path.c_str(), F_OK) == 0) throw;
  throw usage_error(error.cause(), "to run a program for each line of the input, put `:::: -` behind it");
}

void restore_colons(std::vector<std::string>& words) { std::ranges::replace(words, Template::literal_colon, ":"); }

}  // namespace

JobList::JobList(mca::Registry& registry, CommandLine batch) : registry_(registry), batch_(std::move(batch)) {
  // The operands may be many, and are taken out because each job copies `batch_`.
  const auto operands = std::exchange(batch_.operands, {});
  if (batch_.batch.has_template) {
    template_.emplace(operands, batch_.batch.uses_shell);
    warn_of_operator({}, template_->shell_operator());
    warn_of_late_option(registry_, operands);
  } else {
    name_ = operands.front() == "-" ? "standard input" : operands.front();
    lines_ = read_batch_file(operands.front());
    std::erase_if(lines_,
                  [](const TextLine& line) { return trim(line.text).empty() || trim(line.text).starts_with('#'); });
  }
  check_all();
  graph_.link();
}

void JobList::check_all() {
  const bool are_alike = template_ && !template_->varies_options();
  std::set<Bytes> placements;
  bool is_in_graph = false;
  for (std::size_t job = 0; job < (are_alike ? std::min<std::size_t>(size(), 1) : size()); ++job) {
    if (!template_ && job > 0 && !is_in_graph && lines_[job].text == lines_[job - 1].text) continue;
    Parsed parsed = parse(job);
    is_in_graph = !parsed.name.empty() || !parsed.after.empty();
    graph_.add(static_cast<Graph::Job>(job), parsed.name, std::move(parsed.after));
    if (!template_ && !parsed.uses_shell && !has_warned_)
      warn_of_operator(place_of(job) + ": ", bare_shell_operator(lines_[job].text));
    if (!placements.insert(encode(parsed.submit.placement)).second) continue;
    samples_.push_back(job);
    for (const protocol::ProgramRequest& program : parsed.submit.placement.programs) {
      const protocol::DeviceRequest& devices = program.devices;
      if (devices.is_wanted())
        jobs_per_gpu_ = std::max(jobs_per_gpu_, devices.is_shared_by_any() ? 1 : devices.ranks_each);
    }
  }
}

void JobList::warn_of_operator(const std::string& place, const std::string& word) {
  if (word.empty()) return;
  has_warned_ = true;
  registry_.log("runtime").warn(place, in_quotes(word),
                                " goes to the program as text; give --shell to run commands through sh");
}

std::optional<std::size_t> JobList::job_on(std::size_t line) const {
  const std::size_t job =
      template_
          ? line - 1
          : static_cast<std::size_t>(std::ranges::lower_bound(lines_, line, {}, &TextLine::number) - lines_.begin());
  return job < size() && line_of(job) == line ? std::optional(job) : std::nullopt;
}

std::string JobList::text_of(std::size_t job) const {
  if (!template_) return lines_[job].text;
  auto words = template_->words_of(job);
  restore_colons(words);
  return line_of_words(words);
}

std::string JobList::name_in(std::string_view text) const {
  std::string name;
  if (text.find("-name") == std::string_view::npos) return name;
  // Errors are ignored, since the old line may name a file that has gone since.
  (void)mca::guard({}, [&] { name = parse_batch_line(batch_, text).batch.name; });
  return name;
}

std::vector<Host> JobList::hosts() const {
  if (batch_.programs.front().names_hosts() || samples_.empty()) return hosts_for(registry_, batch_);
  std::vector<Host> all;
  std::map<std::string, std::size_t> positions;
  for (const std::size_t job : samples_) {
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

std::string JobList::place_of(std::size_t job) const {
  return template_ ? concat("line ", line_of(job), " (", template_->label_of(job), ')')
                   : concat(name_, ':', line_of(job));
}

JobList::Parsed JobList::parse(std::size_t job) const {
  try {
    Parsed parsed = parse_line(line_for(job));
    parsed.submit.spec.variables.set("MUSTER_BATCH_LINE", std::to_string(line_of(job)));
    return parsed;
  } catch (const Error& error) {
    throw error.at(place_of(job));
  }
}

CommandLine JobList::line_for(std::size_t job) const {
  if (!template_) return parse_batch_line(batch_, lines_[job].text);
  CommandLine line = parse_batch_line(batch_, template_->words_of(job));
  for (ProgramLine& program : line.programs) restore_colons(program.arguments);
  return line;
}

JobList::Parsed JobList::parse_line(CommandLine line) const {
  std::optional<mca::Registry> own;
  if (has_own_parameters(line, batch_)) {
    own.emplace(registry_.services(), registry_.catalog(),
                gather_settings(line.parameters, registry_.services().environment));
    own->check(parameter::all);
  }
  mca::Registry& registry = own ? *own : registry_;
  add_foreign_options(line, registry, batch_);
  Parsed parsed{make_submission(registry, line), line.style, line.batch.name, line.batch.after, line.batch.uses_shell};
  if (own || batch_.uses_dvm()) parsed.submit.spec.settings = settings_of_job(registry);
  return parsed;
}

}  // namespace muster::cli
