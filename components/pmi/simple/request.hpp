// The text of PMI-1: requests, and the one value that the launcher itself provides.
#pragma once

#include <cstdint>
#include <map>
#include <muster/pmi.hpp>
#include <optional>
#include <string>
#include <vector>

namespace muster::pmi1 {

/// The limits that clients are told. MPICH 4 reads a whole reply into 1024 bytes.
inline constexpr std::size_t longest_store_name = 256;
inline constexpr std::size_t longest_key = 64;
inline constexpr std::size_t longest_value = 1024;

/// "cmd=NAME KEY=VALUE ..." on one line, or "mcmd=NAME" and one field a line up to "endcmd".
class Request {
 public:
  /// Removes the first request from `input`, if it is whole. Throws if it is malformed.
  static std::optional<Request> take(std::string& input);

  const std::string& command() const { return command_; }
  /// About what its fields take in memory.
  std::size_t size() const { return size_; }
  /// These throw if the field is missing or, for a number, is none.
  const std::string& text(const std::string& key) const;
  std::int64_t number(const std::string& key) const;
  std::string text_or(const std::string& key, const std::string& otherwise) const;

 private:
  Request(std::string_view fields, char separator);

  std::string command_;
  std::size_t size_ = 0;
  std::map<std::string, std::string> fields_;
};

/// A spawn, which comes as one request for each program.
struct Spawn {
  std::vector<SpawnProgram> programs;
  std::vector<NamedValue> inheritance;
  /// Of the parts so far.
  std::size_t size = 0;

  /// Returns whether that was the last part.
  bool add(const Request& part);
};

/// PMI_process_mapping for each rank's host, or nothing if it would not fit; MPICH then compares host names.
std::optional<std::string> process_mapping(const std::vector<std::uint32_t>& hosts);

}  // namespace muster::pmi1
