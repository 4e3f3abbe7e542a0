// What to tell a user whose command line is wrong: the mistake, and what was most likely meant.
#pragma once

#include "runtime/cli/options/component_options.hpp"

namespace muster::cli {

/// "see `muster run --help`".
std::string help_hint(Verb verb);

/// `spelling` is as it was typed, with its dashes.
Error unknown_option(const std::string& spelling, Verb verb, Places places, std::span<const ComponentOption> added);
Error word_too_many(const std::string& word, Verb verb);

/// Throws for an option whose hyphens a word processor has turned into a dash.
void refuse_false_dash(const std::string& word);
/// Throws for NAME=VALUE in a program's place, which only a shell understands.
void refuse_assignment(const std::string& program);

}  // namespace muster::cli
