// The parameters of Open MPI's launchers, and the variables of Hydra and Intel MPI's, that are no synonyms of Muster's.
#pragma once

#include <span>
#include <string_view>

#include "framework/mca/settings.hpp"

namespace muster::mca {

struct Foreign {
  enum class Treatment : std::uint8_t { option, parameter, needless, lacking };

  /// Separated by spaces. A final * stands for any ending.
  std::string_view names;
  Treatment treatment = Treatment::needless;
  /// Depends on the treatment. For `parameter`, Muster's name of it. For `lacking`, what to do instead. For `needless`,
  /// nothing, or the effect if some component heeds the setting all the same. For `option`, the option, in which %
  /// stands for the setting's value and @ for its name. An option without % is given if the value is true, or after a !
  /// if it is false.
  std::string_view text;
};

std::span<const Foreign> foreign_settings();
/// The first entry that has the name, or null.
const Foreign* find_foreign(std::string_view name);

/// What the variables of Hydra and Intel MPI set.
std::vector<Setting> settings_of_hydra(const Environment& environment, std::vector<std::string>& warnings);
/// What a value of Hydra's -launcher stands for. Throws a usage error.
std::vector<Setting> settings_of_launcher(const std::string& word);

}  // namespace muster::mca
