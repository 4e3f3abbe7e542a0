// The syntax that hostfiles and rankfiles share: words and KEY=VALUE pairs, with comments after # or // and in /* */.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "framework/toolbox/text_file.hpp"

namespace muster {

struct EntryWord {
  std::string text;
  /// What follows an equals sign, which may have blanks around it.
  std::optional<std::string> value;
};

/// Visits each line that has words, with its "FILE:LINE". An error from `visit` gets that place.
void for_each_entry(const std::vector<TextLine>& lines, const std::string& file,
                    const std::function<void(std::span<const EntryWord> words, const std::string& place)>& visit);

/// Whether the line starts with `rank N=HOST`.
bool is_rank_entry(std::span<const EntryWord> words);

}  // namespace muster
