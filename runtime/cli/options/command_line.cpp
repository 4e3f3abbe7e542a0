#include "runtime/cli/options/command_line.hpp"

#include "framework/mca/frameworks.hpp"
#include "framework/os/surroundings.hpp"
#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/text_file.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/batch/template.hpp"
#include "runtime/cli/options/combinations.hpp"
#include "runtime/cli/options/component_options.hpp"
#include "runtime/cli/options/hints.hpp"

namespace muster::cli {

namespace {

using Words = std::span<const std::string>;

/// Takes words from the front of a command line, or of one line of a file.
class Parser {
 public:
  Parser(CommandLine& line, Places places, Words words) : line_(line), places_(places), rest_(words) {}

  std::function<void(const CommandLine&)> before_files;
  /// The options that come next stand before one program among several.
  bool is_among_programs = false;

  /// Options and operands in any order.
  void read_command() {
    while (read_options(line_.programs.front()) && !rest_.empty()) line_.operands.push_back(take());
    line_.operands.insert(line_.operands.end(), rest_.begin(), rest_.end());
  }

  /// Options, and then all other words as operands.
  void read_template() {
    read_options(line_.programs.front());
    line_.operands.assign(rest_.begin(), rest_.end());
  }

  /// Returns how many words follow the options.
  std::size_t read_leading_options(ProgramLine& program) {
    read_options(program);
    return rest_.size();
  }

  /// Options, a program and its arguments, and after each colon the same again. Each starts as a copy of `start`.
  std::vector<ProgramLine> read_programs(const ProgramLine& start) {
    std::vector<ProgramLine> programs;
    do {
      ProgramLine& program = programs.emplace_back(start);
      read_options(program);
      while (!rest_.empty() && rest_.front() != ":") program.arguments.push_back(take());
      is_among_programs = true;
    } while (!rest_.empty() && take() == ":" && !rest_.empty());
    return programs;
  }

 private:
  const std::string& take() { return std::exchange(rest_, rest_.subspan(1)).front(); }

  /// False if "--" has ended the options.
  bool read_options(ProgramLine& program) {
    while (!rest_.empty() && rest_.front().size() > 1 && rest_.front().starts_with('-')) {
      const std::string& word = take();
      if (word == "--") return false;
      const bool is_joined_count =
          (places_ & in(Verb::batch)) != 0 && word.starts_with("-j") && whole_number<unsigned>(word.substr(2));
      read_option(is_joined_count ? "-j=" + word.substr(2) : word, program);
    }
    if (!rest_.empty()) refuse_false_dash(rest_.front());
    return true;
  }

  void read_option(const std::string& word, ProgramLine& program) {
    const std::string spelling = word.substr(0, word.find('='));
    const std::string name = spelling.substr(spelling.starts_with("--") ? 2 : 1);
    const Option* option = find_option(name, places_);
    const ComponentOption* added = option == nullptr ? &component_option(spelling, name) : nullptr;

    std::vector<std::string> values;
    if (spelling.size() < word.size()) values.push_back(word.substr(spelling.size() + 1));
    try {
      if (added != nullptr) return set_parameter(*added, spelling, values);
      read_values(*option, values);
      line_.typed_options.insert(option);
      option->apply({line_, program, values[0], values[1]});
    } catch (const Error& error) {
      throw error.at(spelling);
    }
  }

  /// Throws unless exactly one component has the option.
  const ComponentOption& component_option(const std::string& spelling, const std::string& name) {
    if ((places_ & ComponentOption::places) == 0) throw unknown_option(spelling, line_.verb, places_, {});
    auto& known = *line_.component_options;
    if (std::ranges::count(known, name, &ComponentOption::name) == 0) known = options_under(with_later_parameters());
    const auto found = std::ranges::find(known, name, &ComponentOption::name);
    if (found == known.end()) throw unknown_option(spelling, line_.verb, places_, known);
    const auto rival = std::ranges::find(found + 1, known.end(), name, &ComponentOption::name);
    if (rival == known.end()) return *found;
    throw usage_error(concat(in_quotes(spelling), " stands for both ", found->parameter, " and ", rival->parameter),
                      "set the one that you mean with --mca");
  }

  /// The parameters so far, and any component path from the words to come. Those words cannot be parsed yet, since the
  /// component that declares this option may be on that path.
  mca::Arguments with_later_parameters() const {
    if (before_files) before_files(line_);
    mca::Arguments request = line_.parameters;
    for (std::size_t index = 1; index + 1 < rest_.size(); ++index) {
      if (rest_[index] == mca::component_path.name && rest_[index - 1].ends_with("mca"))
        request.options.push_back({.name = rest_[index], .value = rest_[index + 1]});
    }
    return request;
  }

  /// A boolean's option takes a value only after an equals sign. Like Muster's own, it may stand before any program.
  void set_parameter(const ComponentOption& option, const std::string& spelling, std::vector<std::string>& values) {
    if (is_among_programs && !option.operand.empty())
      throw usage_error("it holds for the whole job, and not for one program",
                        "give it before the first, or before --app");
    if (!option.operand.empty()) read_values(option.declaration(), values);
    line_.parameters.options.push_back(
        {.name = option.parameter, .value = values.empty() ? "true" : values[0], .place = spelling});
  }

  /// Whether the next word can be an option's value. `-np` and `-n N` cannot: before them the value was forgotten.
  /// Other options can, as in `--mca plm_ssh_args -x`.
  bool has_value() const {
    return !rest_.empty() && rest_.front() != "-np" && !(rest_.front() == "-n" && is_count_next());
  }
  bool is_count_next() const {
    return rest_.size() > 1 && rest_[1].find_first_not_of(decimal_digits) == std::string::npos;
  }

  /// Leaves exactly two values. Those that the option does not take are empty.
  void read_values(const Option& option, std::vector<std::string>& values) {
    const std::size_t wanted = split(option.operands, ' ').size();
    if (values.size() > wanted) throw usage_error("it takes no value", help_hint(line_.verb));
    if (values.empty() && wanted > 0 && has_value()) values.push_back(take());
    if (values.size() == 1 && wanted == 2) {
      // Hydra takes NAME=VALUE as well as NAME VALUE.
      if (const auto sign = values[0].find('='); sign != std::string::npos) {
        values = {values[0].substr(0, sign), values[0].substr(sign + 1)};
      } else if (has_value()) {
        values.push_back(take());
      }
    }
    if (values.size() < wanted || (wanted > 0 && values[0].empty()))
      throw usage_error(concat("it needs ", option.operands), help_hint(line_.verb));
    values.resize(2);
  }

  CommandLine& line_;
  Places places_;
  Words rest_;
};

void require_programs(const std::vector<ProgramLine>& programs) {
  for (const ProgramLine& program : programs) {
    if (program.arguments.empty() || program.arguments.front().empty()) {
      throw usage_error(programs.size() == 1 ? "no program was named" : "':' must stand between two programs",
                        "name one after the options, as in `muster run -n 4 ./a.out`");
    }
    refuse_assignment(program.arguments.front());
  }
}

/// The command line's options for a program hold for each program of the file. Its hosts go only to the first program
/// that names none.
void read_app_file(CommandLine& line) {
  const std::string path = std::exchange(line.app_file, {});
  ProgramLine start = line.programs.front();
  if (line.programs.size() > 1 || !start.arguments.empty())
    throw usage_error("both an app file and a program were named", "move the program into " + path);
  auto hosts = std::exchange(start.placement.hosts, {});
  auto hostfiles = std::exchange(start.placement.hostfiles, {});

  line.programs.clear();
  for (const auto& [number, text] : read_lines(path, "app file")) {
    try {
      const auto words = split_words(text);
      if (words.empty()) continue;
      Parser parser(line, in_file_line, words);
      parser.is_among_programs = true;
      const auto programs = parser.read_programs(start);
      if (!line.app_file.empty()) throw usage_error("an app file cannot name another");
      require_programs(programs);
      line.programs.insert(line.programs.end(), programs.begin(), programs.end());
    } catch (const Error& error) {
      throw error.at(concat(path, ':', number));
    }
  }
  if (line.programs.empty()) throw usage_error("it names no program", "write one a line: -n 2 ./a.out").at(path);
  if (auto bare = std::ranges::find_if_not(line.programs, &ProgramLine::names_hosts); bare != line.programs.end()) {
    bare->placement.hosts = std::move(hosts);
    bare->placement.hostfiles = std::move(hostfiles);
  }
}

void complete_job(CommandLine& line) {
  if (!line.app_file.empty()) read_app_file(line);
  require_programs(line.programs);
}

void check_operands(const CommandLine& line) {
  const VerbInfo& verb = info_of(line.verb);
  // With --run the job may be left out, but not before a signal's number, which could as well be the job's.
  const bool may_omit_job = line.run != 0 && (line.operands.empty() || std::isalpha(line.operands[0][0] & 0xff) != 0);
  if (line.operands.size() + (may_omit_job ? 1 : 0) < verb.least_operands)
    throw usage_error(concat("`muster ", verb.name, "` needs ", verb.operands), help_hint(line.verb));
  if (line.operands.size() > verb.most_operands) throw word_too_many(line.operands[verb.most_operands], line.verb);
}

/// Takes MUSTER_DVM, except for a command that names a run or that contacts no host.
void inherit_dvm(CommandLine& line) {
  if (!line.dvm.empty() || line.run != 0 || !line.topology.empty() || find_option("dvm", in(line.verb)) == nullptr)
    return;
  line.dvm = current_environment().get(dvm_variable).value_or("");
}

CommandLine start_of_line(const CommandLine& batch) {
  CommandLine line = batch;
  line.verb = Verb::run;
  line.job.shares_hosts = line.job.streams.is_shared = true;
  line.dry_run = false;
  // The batch's own hosts are those of its daemons.
  line.programs.front().placement.hosts.clear();
  line.programs.front().placement.hostfiles.clear();
  return line;
}

}  // namespace

CommandLine parse_command_line(Verb verb, Words words, const std::function<void(const CommandLine&)>& before_files) {
  CommandLine line{.verb = verb, .component_options = std::make_shared<std::vector<ComponentOption>>()};
  Parser parser(line, in(verb), words);
  parser.before_files = before_files;
  if (verb == Verb::run) {
    line.programs = parser.read_programs({});
  } else if (verb == Verb::batch && std::ranges::any_of(words, Template::is_separator)) {
    parser.read_template();
    line.batch.has_template = std::ranges::any_of(line.operands, Template::is_separator);
  } else {
    parser.read_command();
  }
  if (line.help || line.version) return line;
  if (!line.app_file.empty()) before_files(line);
  if (verb == Verb::run) {
    complete_job(line);
  } else if (!line.batch.has_template) {
    check_operands(line);
  }
  inherit_dvm(line);
  check_combination(line);
  return line;
}

CommandLine parse_batch_line(const CommandLine& batch, std::string_view text) {
  const auto words = split_words(text);
  const auto may_be_shell = [](const std::string& word) { return word.ends_with("-shell"); };
  if (!batch.batch.uses_shell && std::ranges::none_of(words, may_be_shell)) return parse_batch_line(batch, words);

  CommandLine line = start_of_line(batch);
  const std::size_t command_words = Parser(line, in_file_line, words).read_leading_options(line.programs.front());
  if (!line.batch.uses_shell || command_words == 0) return parse_batch_line(batch, words);
  for (std::size_t option = command_words; option < words.size(); ++option) {
    text = trim(text);
    detail::take_word(text);
  }
  text = trim(text);
  // As on the command line, the script behind a line's own --shell may be quoted as a whole.
  const bool is_quoted = !batch.batch.uses_shell && command_words == 1 &&
                         (text.starts_with('\'') || text.starts_with('"')) && text.ends_with(text[0]);
  line.programs.front().arguments = {"sh", "-c", is_quoted ? words.back() : std::string(text)};
  complete_job(line);
  return line;
}

CommandLine parse_batch_line(const CommandLine& batch, Words words) {
  CommandLine line = start_of_line(batch);
  const ProgramLine start = line.programs.front();
  line.programs = Parser(line, in_file_line, words).read_programs(start);
  if (line.batch.uses_shell && !batch.batch.uses_shell)
    throw usage_error("--shell comes too late", "give it before a line's first program, or before a template");
  complete_job(line);
  return line;
}

}  // namespace muster::cli
