#include "runtime/cli/batch/results.hpp"

#include <muster/text.hpp>

namespace muster::cli {

namespace {

constexpr std::size_t longest_folder_name = 200;

/// As in a URL, so that different names stay different. No result is hidden, leads elsewhere or looks like an option.
std::string escaped(std::string_view name) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string safe;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = std::isalnum(byte) != 0 || byte >= 0x80 ||
                          std::string_view("_+=,@").find(letter) != std::string_view::npos ||
                          (!safe.empty() && (letter == '.' || letter == '-'));
    safe += is_plain ? concat(letter) : concat('%', digits[byte / 16], digits[byte % 16]);
  }
  return safe;
}

}  // namespace

/// escaped() never returns a tilde, so a folder with a suffix that starts with one cannot be another job's.
std::string ResultFolders::of(const std::string& name, std::size_t line) const {
  if (root_.empty()) return {};
  std::string folder = name.empty() ? std::to_string(line) : escaped(name);
  if (folder.size() > longest_folder_name) folder = concat(folder.substr(0, longest_folder_name), '~', line);
  if (name.empty() && graph_.has_name(folder)) folder += '~';
  // A named job keeps its folder, since its dependants read it. A folder named by a line's number may hold the results
  // of another job that had this line in an earlier run.
  while (name.empty() && taken_.contains(folder)) folder += "~new";
  return concat(root_, root_.ends_with('/') ? "" : "/", folder);
}

}  // namespace muster::cli
