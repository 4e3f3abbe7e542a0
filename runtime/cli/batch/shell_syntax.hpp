// The little that a batch needs to know of the shell's language.
#pragma once

#include <string>
#include <vector>

namespace muster::cli {

/// ">", "|", "&&" and their like.
bool is_shell_operator(std::string_view word);
/// The first word of a line that starts with an operator outside of quotes, or nothing.
std::string bare_shell_operator(std::string_view line);

/// Whether a word that is appended would be an argument of the script's last command, and so no command itself.
bool takes_argument(std::string_view script);
/// Appends a variable so that it stands there as text, inside quotes or not. Throws a usage error
/// where it cannot tell.
void append_reference(std::string& script, const std::string& variable);

/// A line from which split_words() gets these words again.
std::string line_of_words(const std::vector<std::string>& words);

}  // namespace muster::cli
