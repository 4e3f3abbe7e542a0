#include "runtime/cli/options/hints.hpp"

#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/options/lacking_options.hpp"

namespace muster::cli {

namespace {

/// The option that `name` is the beginning of, if there is just one.
std::optional<std::string> abbreviated_by(const std::string& name, Places places) {
  auto names = option_names(places);
  std::erase_if(names, [&](const std::string& each) { return !each.starts_with("--" + name); });
  return names.size() == 1 ? std::optional(names.front()) : std::nullopt;
}

std::string guess_at(const std::string& name, Verb verb, Places places, std::span<const ComponentOption> added) {
  const std::string stem = name.substr(0, name.find_last_not_of(decimal_digits) + 1);
  if (const Option* option = find_option(stem, places); option != nullptr && !option->operands.empty())
    return concat("write '", dashed(stem), ' ', name.substr(stem.size()), "', with a blank");
  if (const auto whole = abbreviated_by(name, places))
    return concat("did you mean '", *whole, "'? Options are never abbreviated");
  auto names = option_names(places);
  for (const ComponentOption& option : added) names.push_back(dashed(option.name));
  // No guess is made for a single letter, which is a near miss of any other.
  std::string near = name.size() > 1 ? did_you_mean(dashed(name), names) : "";
  if (!near.empty()) return near;
  const bool is_about_signals = verb == Verb::kill || verb == Verb::signal;
  return is_about_signals ? "a signal is sent as in `muster signal 7 KILL`, without a dash" : help_hint(verb);
}

}  // namespace

std::string help_hint(Verb verb) { return concat("see `muster ", info_of(verb).name, " --help`"); }

Error unknown_option(const std::string& spelling, Verb verb, Places places, std::span<const ComponentOption> added) {
  const std::string name = spelling.substr(spelling.starts_with("--") ? 2 : 1);
  if (find_option(name, everywhere) != nullptr) {
    const std::string here = places == in_file_line ? "a line in a file" : concat("`muster ", info_of(verb).name, '`');
    const bool suits_lines = verb == Verb::batch && find_option(name, in_file_line) != nullptr;
    return usage_error(
        concat(in_quotes(spelling), " is not an option of ", here),
        suits_lines ? "put it on the lines of the batch's file, or behind `--` in a template" : help_hint(verb));
  }
  const auto lacking = std::ranges::find_if(lacking_options(), [&](auto each) { return has_name(each.names, name); });
  if (lacking != lacking_options().end())
    return usage_error("Muster lacks the option " + in_quotes(spelling), std::string(lacking->advice));
  return usage_error("unknown option " + in_quotes(spelling), guess_at(name, verb, places, added));
}

Error word_too_many(const std::string& word, Verb verb) {
  std::string meant = info_of(verb).stray_word_use;
  if (!meant.empty()) meant.replace(meant.find('%'), 1, word);
  return usage_error(in_quotes(word) + " is one word too many",
                     meant.empty() ? help_hint(verb) : concat("did you mean ", in_quotes(meant), '?'));
}

void refuse_false_dash(const std::string& word) {
  // Hyphen, non-breaking hyphen, en dash, em dash and minus sign.
  for (const std::string_view dash : {"\u2010", "\u2011", "\u2013", "\u2014", "\u2212"}) {
    if (word.starts_with(dash))
      throw usage_error(in_quotes(word) + " starts with a typographic dash", "type it again with the keyboard's -");
  }
}

void refuse_assignment(const std::string& program) {
  const std::string_view name = Environment::name_of(program);
  const auto is_of_a_name = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; };
  if (name.empty() || name == program || !std::ranges::all_of(name, is_of_a_name)) return;
  throw usage_error(in_quotes(program) + " stands where the program's name belongs",
                    "to give the ranks a variable, put -x before it");
}

}  // namespace muster::cli
