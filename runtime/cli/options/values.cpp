#include "runtime/cli/options/values.hpp"

#include <csignal>
#include <limits>

#include "framework/mca/values.hpp"
#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/options/declarations.hpp"
#include "runtime/cli/output/pattern.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

namespace {

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  const bool found = lower_case(text).ends_with(suffix);
  if (found) text.remove_suffix(suffix.size());
  return found;
}

/// The qualifiers of one --output hold for all its words, whichever word they follow.
struct OutputQualifiers {
  bool is_raw = false;
  bool copies = true;
  bool has_job = true;

  std::string_view take_from(std::string_view word) {
    for (std::size_t before = 0; before != word.size();) {
      before = word.size();
      is_raw = remove_suffix(word, ":raw") || is_raw;
      copies = remove_suffix(word, ":copy") || (!remove_suffix(word, ":nocopy") && copies);
      has_job = !remove_suffix(word, ":nojobid") && has_job;
    }
    return word;
  }
};

bool starts_with_digit(std::string_view text) { return !text.empty() && text[0] >= '0' && text[0] <= '9'; }

}  // namespace

std::uint32_t parse_in_range(std::string_view text, std::uint32_t least, std::uint32_t most) {
  const auto number = whole_number<std::uint32_t>(text);
  if (!number || *number < least || *number > most)
    throw usage_error(concat(in_quotes(text), " is not a whole number from ", least, " to ", most));
  return *number;
}

std::uint16_t parse_port(std::string_view text) {
  return static_cast<std::uint16_t>(parse_in_range(text, 1, std::numeric_limits<std::uint16_t>::max()));
}

std::uint32_t parse_halt(std::string_view text) {
  constexpr std::string_view soon = "soon,fail=";
  if (text.starts_with("now")) throw usage_error("Muster lets the running jobs finish", "give soon,fail=N, or just N");
  return parse_in_range(text.starts_with(soon) ? text.substr(soon.size()) : text, 1, std::numeric_limits<int>::max());
}

std::uint64_t parse_memory(std::string_view text) {
  const std::int64_t bytes = mca::parse_size(text);
  // Slurm reads a bare number as mebibytes.
  if (bytes < std::int64_t{1} << 20)
    throw usage_error(concat(in_quotes(text), " is less than a mebibyte"), "give a unit, as in 512M or 4G");
  return static_cast<std::uint64_t>(bytes);
}

int parse_signal(const std::string& text) {
  if (starts_with_digit(text)) return static_cast<int>(parse_in_range(text, 1, static_cast<std::uint32_t>(SIGRTMAX)));
  const std::string wanted = lower_case(text);
  for (int number = 1; number < SIGRTMIN; ++number) {
    const std::string name = lower_case(wording::signal_name(number));
    if (name == wanted || name == "sig" + wanted) return number;
  }
  throw usage_error(in_quotes(text) + " is not a signal", "give a name such as TERM or USR1, or a number");
}

bool parse_fault_tolerance(const std::string& text) {
  const std::string word = lower_case(text);
  if (word == "no" || word == "false" || word == "0") return false;
  if (word == "ulfm" || word == "mpi" || word == "yes" || word == "true" || word == "1") return true;
  throw usage_error(in_quotes(text) + " is no kind of fault tolerance", "write ulfm, or no");
}

std::string checked_export(std::string text) {
  if (Environment::name_of(text).empty())
    throw usage_error(in_quotes(text) + " names no variable", "write NAME or NAME=VALUE");
  return text;
}

std::string checked_pattern(std::string pattern, std::optional<Duration> time) {
  expand_pattern(pattern, {.elapsed = time});
  return pattern;
}

void choose_input(protocol::StreamOptions& streams, const std::string& text) {
  using Input = protocol::StreamOptions::Input;
  if (text != "all" && text != "none" && !starts_with_digit(text))
    throw usage_error(in_quotes(text) + " is not a rank, 'all' or 'none'");
  streams.input = text == "all" ? Input::all_ranks : text == "none" ? Input::none : Input::one_rank;
  streams.input_rank = streams.input == Input::one_rank ? parse_in_range(text, 0, std::numeric_limits<int>::max()) : 0;
}

void choose_folder(OutputStyle& style, std::string_view text) {
  for (bool more = true; more;) {
    if (remove_suffix(text, ":nocopy") || remove_suffix(text, ",nocopy")) {
      style.only_to_files = true;
    } else if (remove_suffix(text, ":nojobid") || remove_suffix(text, ",nojobid")) {
      style.folder_per_job = false;
    } else {
      more = false;
    }
  }
  if (text.empty()) throw usage_error("the folder has no name");
  style.folder = text;
}

void choose_output(CommandLine& line, const std::string& text) {
  OutputQualifiers qualifiers;
  std::string folder;
  std::string file;
  for (const std::string& qualified : split(text, ',')) {
    const std::string word(qualifiers.take_from(qualified));
    const std::string key = lower_case(word.substr(0, word.find('=')));
    const std::string value = word.substr(std::min(key.size() + 1, word.size()));
    if (key == "tag" || key == "rank") {
      line.style.tag = key == "tag" ? OutputStyle::Tag::job_rank_and_stream : OutputStyle::Tag::rank;
    } else if (key == "timestamp") {
      line.style.timestamps = true;
    } else if (key == "merge" || key == "merge-stderr-to-stdout") {
      line.job.streams.merge_error = true;
    } else if ((key == "dir" || key == "directory" || key == "file" || key == "filename") && !value.empty()) {
      (key.starts_with("dir") ? folder : file) = value;
    } else if (!word.empty()) {
      throw usage_error("Muster lacks " + in_quotes(word),
                        "use tag, rank, timestamp, merge-stderr-to-stdout, dir=DIR or file=NAME");
    }
  }
  line.job.streams.raw = line.job.streams.raw || qualifiers.is_raw;
  if (!folder.empty())
    choose_folder(line.style, concat(folder, qualifiers.copies ? "" : ":nocopy", qualifiers.has_job ? "" : ":nojobid"));
  if (file.empty()) return;
  const std::string stem = as_pattern(file) + (qualifiers.has_job ? ".%j.%r" : ".%r");
  line.style.files = {stem + ".out", stem + ".err"};
  line.style.copies_files = qualifiers.copies;
}

void choose_runtime_options(CommandLine& line, const std::string& text) {
  for (const std::string& word : split(lower_case(text), ',')) {
    const std::string key = word.substr(0, word.find('='));
    const std::string value = key == word ? "true" : word.substr(key.size() + 1);
    if (key == "error-nonzero-status") {
      line.outlives_statuses = !mca::parse_boolean(value);
    } else if (key == "recoverable" || key == "continuous") {
      line.job.keep_going = mca::parse_boolean(value);
    } else if (key == "timeout") {
      line.timeout = mca::parse_duration(value);
    } else if (key == "donotlaunch") {
      line.dry_run = mca::parse_boolean(value);
    } else if (!has_name("show-progress report-state-on-timeout aggregate-help notifyerrors", key)) {
      throw usage_error("Muster lacks " + in_quotes(word),
                        "use error-nonzero-status, recoverable, timeout or donotlaunch");
    }
  }
}

void choose_display(CommandLine& line, const std::string& text) {
  for (const std::string& word : split(lower_case(text), ',')) {
    if (word != "map" && word != "bind" && word != "bindings" && word != "alloc" && word != "allocation")
      throw usage_error("Muster lacks " + in_quotes(word), "use map, bind or allocation");
    line.show_map = true;
  }
}

std::uint32_t parse_id(std::string_view text, const char* kind) {
  try {
    return parse_in_range(text, 0, std::numeric_limits<std::uint32_t>::max() - 1);
  } catch (const Error&) {
    throw usage_error(concat(in_quotes(text), " is not the number of a ", kind),
                      "`muster ps` lists jobs and ranks, and --dvm names a DVM");
  }
}

}  // namespace muster::cli
