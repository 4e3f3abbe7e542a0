// The requests of PMI-1 and PMI-2, as they come over a rank's socket.
//
//   PMI-1   "cmd=NAME KEY=VALUE ..." on one line, or "mcmd=NAME" and one field a line up to "endcmd"
//   PMI-2   a length in six characters, then "cmd=NAME;KEY=VALUE;...", where a semicolon in a value is doubled
//
// The first bytes of each request tell the two apart. A PMI-2 client, too, begins with PMI-1's "cmd=init".
#pragma once

#include <cstdint>
#include <map>
#include <muster/pmi.hpp>
#include <optional>
#include <string>
#include <vector>

namespace muster::simple {

/// The limits that clients are told. MPICH 4 reads a whole reply into 1024 bytes.
inline constexpr std::size_t longest_store_name = 256;
inline constexpr std::size_t longest_key = 64;
inline constexpr std::size_t longest_value = 1024;

class Fields {
 public:
  /// Takes "KEY=VALUE", and ignores other text. The first value of a key stands.
  void add(std::string_view field);

  /// Roughly the memory that the fields take, in bytes.
  std::size_t size() const { return size_; }
  bool has(const std::string& key) const { return values_.contains(key); }
  /// These throw if the field is missing, or if a number is asked for and the field holds something else.
  const std::string& text(const std::string& key) const;
  std::int64_t number(const std::string& key) const;
  std::string text_or(const std::string& key, const std::string& otherwise) const;
  std::int64_t number_or(const std::string& key, std::int64_t otherwise) const;

 private:
  std::map<std::string, std::string> values_;
  std::size_t size_ = 0;
};

struct SimpleRequest : Fields {
  /// Removes the first request from `input`, if it is whole. Throws if it is malformed.
  static std::optional<SimpleRequest> take(std::string& input);

  int version = 1;
  std::string command;
  /// In PMI-2 each field "subcmd" opens a section, whose keys may recur in the next.
  std::vector<Fields> sections;
};

/// A whole PMI-2 message, which must be shorter than a million bytes.
std::string pmi2_message(const std::string& command, const std::vector<NamedValue>& fields);

}  // namespace muster::simple
