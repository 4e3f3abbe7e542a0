#include "runtime/cli/batch/template.hpp"

#include <algorithm>

#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/batch/shell_syntax.hpp"
#include "runtime/cli/files.hpp"

namespace muster::cli {

namespace {

constexpr std::size_t most_combinations = 1'000'000'000;

std::string part_of_path(std::string value, std::string_view form) {
  while (form == "//" && value.size() > 1 && value.ends_with('/')) value.pop_back();
  const auto slash = value.rfind('/');
  if (form == "//") return slash == std::string::npos ? "." : value.substr(0, std::max<std::size_t>(slash, 1));
  // With no slash, the name starts at 0.
  const std::size_t name = slash + 1;
  if (const auto dot = value.rfind('.'); form.ends_with('.') && dot != std::string::npos && dot >= name)
    value.resize(dot);
  return form.starts_with('/') ? value.substr(name) : value;
}

}  // namespace

Template::Template(std::span<const std::string> words, bool uses_shell) : uses_shell_(uses_shell) {
  const std::vector<std::string> command(words.begin(), std::ranges::find_if(words, is_separator));
  if (command.empty())
    throw usage_error("no program stands before `:::`", "name one, as in `muster batch gzip ::: *.txt`");
  if (uses_shell && command.front().starts_with('-'))
    throw usage_error("under --shell all words before `:::` are the script", "put the options before `--`");
  read_sources(words.subspan(command.size()));
  for (const std::string& word : uses_shell ? std::vector{join(command, " ")} : command) words_.push_back(parse(word));

  const auto has_placeholder = [](const Word& word) {
    return std::ranges::any_of(word, [](const auto& part) { return std::holds_alternative<Placeholder>(part); });
  };
  varies_options_ = !uses_shell && (command.front().starts_with('-') || std::ranges::count(command, ":") > 0);
  if (std::ranges::none_of(words_, has_placeholder)) {
    if (uses_shell && !takes_argument(join(command, " ")))
      throw usage_error("the values cannot be added at the end of this script", "put {} where they belong");
    if (uses_shell) words_.back().emplace_back(" ");
    (uses_shell ? words_.back() : words_.emplace_back()).emplace_back(Placeholder{});
  }
  if (uses_shell) return;
  // The first word is searched for operators too, in case it is a whole script in quotes.
  shell_operator_ = bare_shell_operator(command.front());
  for (const std::string& word : command) {
    if (shell_operator_.empty() && is_shell_operator(word)) shell_operator_ = word;
  }
}

void Template::read_sources(std::span<const std::string> words) {
  bool names_files = false;
  for (const std::string& word : words) {
    if (word == ":::" || word == "::::") {
      names_files = word == "::::";
      if (!names_files) sources_.emplace_back();
    } else if (is_separator(word) && word.ends_with('+')) {
      throw usage_error(concat("Muster lacks GNU parallel's ", word), "write a batch file with a line for each pair");
    } else if (!names_files) {
      sources_.back().push_back(word);
    } else {
      auto& values = sources_.emplace_back();
      for (TextLine& line : read_list(word, "file of values")) {
        if (!trim(line.text).empty()) values.push_back(std::move(line.text));
      }
    }
  }
  if (words.back() == "::::") throw usage_error("`::::` needs a file", "name one that has a value on each line");
  for (const auto& values : sources_) {
    if (!values.empty() && size_ > most_combinations / values.size())
      throw usage_error(concat("the values make more than ", most_combinations, " jobs"), "split the sweep");
    size_ *= values.size();
  }
}

/// Braces around anything else are the program's, as awk's are.
Template::Word Template::parse(std::string_view text) const {
  Word word;
  std::size_t plain = 0;
  for (auto open = text.find('{'); open != std::string_view::npos; open = text.find('{', open + 1)) {
    const auto close = text.find('}', open);
    if (close == std::string_view::npos) break;
    const std::string_view inside = text.substr(open + 1, close - open - 1);
    const std::string_view digits = inside.substr(0, inside.find_first_not_of(decimal_digits));
    const std::string_view form = inside.substr(digits.size());
    if (inside == "%") throw usage_error("Muster lacks GNU parallel's {%}", "to deal out GPUs, give --gpus-per-rank");
    const bool is_known = inside == "#" || std::ranges::count(std::array{"", ".", "/", "//", "/."}, form) > 0;
    if (!is_known || (uses_shell_ && !inside.empty() && open > 0 && text[open - 1] == '$')) continue;
    const std::size_t source = whole_number<std::size_t>(digits).value_or(0);
    if (!digits.empty() && (source == 0 || source > sources_.size())) {
      throw usage_error(concat('{', inside, "} stands for no list of values"),
                        concat("there are ", sources_.size(), ", and the first is {1}"));
    }
    if (open > plain) word.emplace_back(std::string(text.substr(plain, open - plain)));
    word.emplace_back(Placeholder{source, std::string(form)});
    plain = close + 1;
  }
  if (plain < text.size() || word.empty()) word.emplace_back(std::string(text.substr(plain)));
  return word;
}

/// The last list changes fastest.
std::vector<std::string> Template::values_for(const Placeholder& placeholder, std::size_t job) const {
  if (placeholder.form == "#") return {std::to_string(job + 1)};
  std::vector<std::string> values;
  for (std::size_t source = sources_.size(); source > 0; job /= sources_[--source].size()) {
    const auto& list = sources_[source - 1];
    if (placeholder.source == 0 || placeholder.source == source)
      values.insert(values.begin(), part_of_path(list[job % list.size()], placeholder.form));
  }
  return values;
}

std::string Template::label_of(std::size_t job) const { return line_of_words(values_for({}, job)); }

std::vector<std::string> Template::words_of(std::size_t job) const {
  std::vector<std::string> words;
  const auto add_value = [&](const std::string& value) { words.emplace_back(value == ":" ? literal_colon : value); };
  if (uses_shell_) {
    std::ranges::for_each(shell_command(job), add_value);
    return words;
  }
  for (const Word& word : words_) {
    const auto* first = std::get_if<Placeholder>(&word.front());
    // A value in the program's place must not be taken for an option.
    if (words.empty() && first != nullptr) words.emplace_back("--");
    if (word.size() == 1 && first != nullptr) {
      std::ranges::for_each(values_for(*first, job), add_value);
      continue;
    }
    std::string text;
    for (const auto& part : word) {
      const auto* placeholder = std::get_if<Placeholder>(&part);
      text += placeholder != nullptr ? join(values_for(*placeholder, job), " ") : std::get<std::string>(part);
    }
    if (word.size() == 1) {
      words.push_back(std::move(text));
    } else {
      add_value(text);
    }
  }
  return words;
}

/// The values are the script's arguments, so that the shell never reads them as code. The script first copies them to
/// variables, since functions and `set` change the arguments.
std::vector<std::string> Template::shell_command(std::size_t job) const {
  std::vector<std::string> command{"sh", "-c", "", "sh"};
  std::string copies;
  std::string script;
  for (const auto& part : words_.front()) {
    const auto* placeholder = std::get_if<Placeholder>(&part);
    if (placeholder == nullptr) {
      script += std::get<std::string>(part);
      continue;
    }
    for (const char* gap = ""; std::string & value : values_for(*placeholder, job)) {
      command.push_back(std::move(value));
      script += std::exchange(gap, " ");
      const std::size_t argument = command.size() - 4;
      copies += concat("_v", argument, "=${", argument, "}; ");
      append_reference(script, concat("_v", argument));
    }
  }
  command[2] = copies + script;
  return command;
}

}  // namespace muster::cli
