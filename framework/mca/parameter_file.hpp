// The one syntax of parameter files and tune files.
#pragma once

#include <string>
#include <vector>

#include "framework/toolbox/text_file.hpp"

namespace muster::mca {

struct ParameterFile {
  struct Entry {
    /// A parameter's name, or what follows -x.
    std::string name;
    std::string value;
    /// "FILE:LINE".
    std::string place;
  };

  static constexpr std::size_t size_limit = std::size_t{1} << 20;
  static constexpr std::size_t entry_limit = 4096;

  std::vector<Entry> parameters;
  std::vector<Entry> exports;

  /// Throws a usage error at the first line that cannot be understood.
  static ParameterFile parse(const std::vector<TextLine>& lines, const std::string& path);
};

/// Throws a usage error unless the text could be a parameter's name.
void require_parameter_name(std::string_view name);

}  // namespace muster::mca
