// A process's environment variables.
#pragma once

#include <algorithm>
#include <muster/text.hpp>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace muster {

struct Environment {
  /// "NAME=VALUE" each.
  std::vector<std::string> entries;

  static std::string_view name_of(std::string_view entry) { return entry.substr(0, entry.find('=')); }

  std::optional<std::string> get(std::string_view name) const {
    auto entry = std::ranges::find_if(entries, named(name));
    if (entry == entries.end()) return std::nullopt;
    return entry->substr(name.size() + 1);
  }

  void set(std::string_view name, std::string_view value) {
    auto entry = std::ranges::find_if(entries, named(name));
    (entry == entries.end() ? entries.emplace_back() : *entry) = concat(name, '=', value);
  }

  /// Sets the variable unless it has a value.
  void set_default(std::string_view name, std::string_view value) {
    if (std::ranges::none_of(entries, named(name))) entries.push_back(concat(name, '=', value));
  }

  void unset(std::string_view name) { std::erase_if(entries, named(name)); }

  /// Sets all of the other's variables, in time that is linear in both.
  void overlay(const Environment& other) {
    // Looking for a few names costs less than hashing all of ours.
    if (constexpr std::size_t few = 16; other.entries.size() <= few) {
      for (const std::string_view entry : other.entries) {
        if (const auto name = name_of(entry); name != entry) set(name, entry.substr(name.size() + 1));
      }
      return;
    }
    std::unordered_map<std::string_view, const std::string*> pending;
    for (const std::string& entry : other.entries) {
      if (name_of(entry) != entry) pending[name_of(entry)] = &entry;
    }
    for (std::string& entry : entries) {
      if (pending.empty()) return;
      if (name_of(entry) == entry) continue;
      if (const auto found = pending.extract(name_of(entry))) entry = *found.mapped();
    }
    for (const std::string& entry : other.entries) {
      if (const auto found = pending.extract(name_of(entry))) entries.push_back(*found.mapped());
    }
  }

 private:
  struct Named {
    std::string_view name;
    bool operator()(std::string_view entry) const {
      return entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name);
    }
  };
  static Named named(std::string_view name) { return {name}; }
};

}  // namespace muster
