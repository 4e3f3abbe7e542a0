// The jobs of `PROGRAM ARGS ::: a b ::: 1 2`, in GNU parallel's spelling. Each is made when it is asked for.
#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

namespace muster::cli {

class Template {
 public:
  static bool is_separator(const std::string& word) { return word.starts_with(":::") && word.size() <= 5; }

  /// Reads the files after `::::`. With `uses_shell` the words are one script. Throws a usage error.
  Template(std::span<const std::string> words, bool uses_shell);

  std::size_t size() const { return size_; }
  /// Whether the jobs may differ in more than their programs' arguments.
  bool varies_options() const { return varies_options_; }
  /// The first word that only a shell would understand, if any.
  const std::string& shell_operator() const { return shell_operator_; }

  /// A job's words, as on a line of a batch file. A value that is a lone colon comes as `literal_colon`.
  std::vector<std::string> words_of(std::size_t job) const;
  /// Its values, for a message.
  std::string label_of(std::size_t job) const;
  static constexpr std::string_view literal_colon{"\0:", 2};

 private:
  struct Placeholder {
    /// From 1; 0 for all.
    std::size_t source = 0;
    /// What follows the number: nothing, ".", "/", "//", "/." or "#".
    std::string form;
  };
  using Word = std::vector<std::variant<std::string, Placeholder>>;

  void read_sources(std::span<const std::string> words);
  Word parse(std::string_view text) const;
  std::vector<std::string> values_for(const Placeholder& placeholder, std::size_t job) const;
  std::vector<std::string> shell_command(std::size_t job) const;

  bool uses_shell_;
  std::vector<Word> words_;
  std::vector<std::vector<std::string>> sources_;
  std::size_t size_ = 1;
  bool varies_options_ = false;
  std::string shell_operator_;
};

}  // namespace muster::cli
