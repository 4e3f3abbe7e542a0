#include "runtime/cli/options/manual.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <muster/text.hpp>

#include "framework/toolbox/words.hpp"

namespace muster::cli {

namespace {

constexpr std::size_t help_width = 100;
constexpr std::size_t help_indent = 30;

constexpr std::string_view about_options =
    "Options take one dash or two, and match exactly, never by abbreviation. --NAME=VALUE works too.";

struct Definition {
  std::string_view term;
  std::string_view meaning;
};

constexpr std::array run_examples{
    Definition{"muster run -n 4 ./app", "four ranks on this host"},
    Definition{"muster run -H n1:8,n2:8 ./app", "eight on each of two hosts, over ssh"},
    Definition{"salloc -N 2 -n 64 muster run ./app", "a rank for each slot of an allocation"},
    Definition{"muster run --gpus-per-rank 1 --torch-env python train.py", "training, with a rank for each GPU"},
    Definition{"muster run -n 1 ./lead : -n 3 ./work", "two programs in one job"},
    Definition{"muster run --dry-run -n 4 --map-by core ./app", "only draw where the ranks would go"},
};

constexpr std::array status_meanings{
    Definition{"0", "Every rank exited 0, except ranks that --with-ft tolerates or that job control ended."},
    Definition{"a rank's own",
               "The first rank that failed exited or aborted with it; 128+N for signal N. It may equal one of those "
               "below; the message tells them apart."},
    Definition{"1", "A rank left without finalizing, or without joining a wire-up; or jobs of a batch failed."},
    Definition{"2", "Bad usage, parameter, host list or placement, or a hook refused the job. No rank was started."},
    Definition{"124", "The time limit passed, or --stall-timeout ended the job."},
    Definition{"125", "Muster could not start or keep a host, or failed itself; or a hook failed."},
    Definition{"126, 127", "The program cannot be executed, or was not found."},
    Definition{"137", "A rank was killed for holding more memory than --mem-per-rank allows."},
    Definition{"128+N", "Muster was itself ended by signal N; 141 if the reader of its output left."},
};

constexpr std::array variable_meanings{
    Definition{"MUSTER_MCA_NAME", "Sets the parameter NAME; `muster info --all` lists them."},
    Definition{"OMPI_MCA_NAME, PRTE_MCA_NAME", "The same, for the names that Muster shares with Open MPI's launcher."},
    Definition{"HYDRA_HOST_FILE, I_MPI_PERHOST and their like",
               "The options and parameters that they stand for in Hydra and Intel MPI."},
    Definition{"MUSTER_DVM", "The default of --dvm. Ranks do not inherit it."},
    Definition{"MPIEXEC_TIMEOUT", "The default of a job's --timeout."},
    Definition{"TMPDIR",
               "Holds the sockets and logs of DVMs, and the jobs' scratch folders. Where it is on a file server, "
               "the scratch folders are in /tmp."},
};

constexpr std::array file_meanings{
    Definition{"~/.muster/mca-params.conf", "The user's parameters."},
    Definition{"~/.muster/components", "The user's plugins."},
    Definition{"PREFIX/etc/muster-mca-params.conf", "The system's parameters."},
    Definition{"PREFIX/etc/muster-mca-params-override.conf", "Parameters that users cannot change."},
};

struct HelpSection {
  std::string_view title;
  std::vector<Option> options;
};

std::vector<HelpSection> sections_with(std::span<const ComponentOption> added) {
  std::vector<HelpSection> sections;
  for (const auto& [title, options] : option_groups()) sections.push_back({title, {options.begin(), options.end()}});
  HelpSection& last = sections.emplace_back(HelpSection{"From components"});
  for (const ComponentOption& option : added) last.options.push_back(option.declaration());
  return sections;
}

/// Breaks the text into lines, all but the first of which are indented.
std::string wrapped(std::string_view text, std::size_t indent) {
  std::string result;
  std::size_t column = indent;
  for (const std::string& word : split(text, ' ')) {
    if (column > indent && column + 1 + word.size() > help_width) {
      result += '\n' + std::string(indent, ' ');
      column = indent;
    }
    const std::string spaced = column > indent ? ' ' + word : word;
    result += spaced;
    column += spaced.size();
  }
  return result + '\n';
}

std::string replaced(std::string_view text, char byte, std::string_view by) {
  std::string result;
  for (const char each : text) result += each == byte ? by : std::string_view(&each, 1);
  return result;
}

std::string usage_of(const VerbInfo& verb) {
  return std::string(trim(concat("muster ", verb.name, " [options] ", verb.operands)));
}

std::string synopsis_of(const Option& option) {
  auto names = split(option.names, ' ');
  std::ranges::transform(names, names.begin(), dashed);
  return std::string(trim(concat(join(names, ", "), ' ', option.operands)));
}

std::string commands_of(const Option& option) {
  std::vector<std::string> names;
  for (const VerbInfo& verb : verbs()) {
    if ((option.places & in(verb.verb)) != 0) names.emplace_back(verb.name);
  }
  if (names.empty()) return "a batch's line";
  return names.size() == verbs().size() ? "all" : join(names, ", ");
}

std::string help_line(const Option& option) {
  std::string left = concat("  ", synopsis_of(option), "  ");
  if (left.size() > help_indent) left = concat("  ", synopsis_of(option), '\n', std::string(help_indent, ' '));
  left.resize(std::max(left.size(), help_indent), ' ');
  return left + wrapped(option.help, help_indent);
}

std::string help_on(const HelpSection& section, Verb verb) {
  std::string lines;
  for (const Option& option : section.options) {
    if ((option.places & in(verb)) != 0) lines += help_line(option);
  }
  return lines.empty() ? "" : concat('\n', section.title, ":\n", lines);
}

std::string help_on_examples() {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(run_examples.size());
  for (const auto& [command, meaning] : run_examples) rows.push_back({concat("  ", command), concat("# ", meaning)});
  return "\nExamples:\n" + table(std::move(rows));
}

/// Takes the common options out of their sections, and puts them into a new first one.
void put_common_first(std::vector<HelpSection>& sections) {
  HelpSection first{"Common options"};
  for (HelpSection& section : sections) {
    std::ranges::copy_if(section.options, std::back_inserter(first.options), &Option::is_common);
    std::erase_if(section.options, std::mem_fn(&Option::is_common));
  }
  sections.insert(sections.begin(), std::move(first));
}

std::string roff(std::string_view text) { return replaced(replaced(text, '`', "\\(dq"), '-', "\\-"); }

std::string roff_item(std::string_view term, std::string_view text) {
  return concat(".TP\n\\fB", roff(term), "\\fR\n", roff(text), '\n');
}

std::string roff_section(std::string_view title, std::span<const Definition> definitions) {
  std::string text = concat(".SH ", title, '\n');
  for (const auto& [term, meaning] : definitions) text += roff_item(term, meaning);
  return text;
}

/// `mark` stands on both sides of each term.
std::string markdown_section(std::string_view title, std::string_view kind, std::span<const Definition> definitions,
                             std::string_view mark) {
  std::string text = concat("\n## ", title, "\n\n| ", kind, " | Meaning |\n|---|---|\n");
  for (const auto& [term, meaning] : definitions) text += concat("| ", mark, term, mark, " | ", meaning, " |\n");
  return text;
}

}  // namespace

std::string markdown_cell(std::string_view text) { return replaced(text, '|', "\\|"); }

std::string general_help() {
  std::vector<std::vector<std::string>> rows;
  for (const VerbInfo& verb : verbs()) rows.push_back({concat("  ", verb.name), verb.summary});
  return concat(
      "Usage: muster COMMAND [options] ...\nLaunches MPI and other parallel jobs, as in `muster run -n 4 "
      "./a.out`.\n\nCommands:\n",
      table(std::move(rows)), "\n`muster COMMAND --help` lists a command's options.\n");
}

std::string help_for(Verb verb) {
  const VerbInfo& info = info_of(verb);
  std::string text =
      concat("Usage: ", usage_of(info), "\n\n", wrapped(concat(info.summary, ". ", info.description), 0));
  auto sections = sections_with({});
  if (verb == Verb::run) {
    text += help_on_examples();
    put_common_first(sections);
  }
  for (const HelpSection& section : sections) text += help_on(section, verb);
  return concat(text, '\n', wrapped(about_options, 0));
}

std::string help_on_components(Verb verb, std::span<const ComponentOption> added) {
  return help_on(sections_with(added).back(), verb);
}

std::string man_page(std::span<const ComponentOption> added) {
  std::string text =
      ".\\\" Generated from the declarations by `make manuals`.\n.TH MUSTER 1\n"
      ".SH NAME\nmuster, mpiexec.muster \\- run parallel jobs\n"
      ".SH SYNOPSIS\n.B muster\n.I command\n[options] ...\n.SH COMMANDS\n";
  for (const VerbInfo& verb : verbs()) text += roff_item(usage_of(verb), concat(verb.summary, ". ", verb.description));
  text += roff_section("EXAMPLES", run_examples);
  text += concat(".SH OPTIONS\n", roff(about_options), "\nThe commands that take an option are given in brackets.\n");
  for (const HelpSection& section : sections_with(added)) {
    text += concat(".SS ", section.title, '\n');
    for (const Option& option : section.options)
      text += roff_item(synopsis_of(option), concat(option.help, ". [", commands_of(option), ']'));
  }
  return concat(text, roff_section("EXIT STATUS", status_meanings), roff_section("ENVIRONMENT", variable_meanings),
                roff_section("FILES", file_meanings));
}

std::string command_reference(std::span<const ComponentOption> added) {
  std::string text = "# Commands and options\n\n<!-- Generated from the declarations by `make manuals`. -->\n\n";
  text += "| Command | Does |\n|---|---|\n";
  for (const VerbInfo& verb : verbs())
    text += concat("| `", markdown_cell(usage_of(verb)), "` | ", verb.summary, ". ", verb.description, " |\n");
  text += concat('\n', about_options, '\n');
  for (const HelpSection& section : sections_with(added)) {
    text += concat("\n## ", section.title, "\n\n| Option | Commands | Meaning |\n|---|---|---|\n");
    for (const Option& option : section.options) {
      text += concat("| `", markdown_cell(synopsis_of(option)), "` | ", commands_of(option), " | ",
                     replaced(option.help, '<', "&lt;"), " |\n");
    }
  }
  return concat(text, markdown_section("Exit status", "Status", status_meanings, ""),
                markdown_section("Variables that Muster reads", "Variable", variable_meanings, "`"),
                markdown_section("Files", "Path", file_meanings, "`"));
}

}  // namespace muster::cli
