// The lines of a failure's message that stand between its cause and its remedy.
#pragma once

#include <map>
#include <muster/bytes.hpp>
#include <string>

#include "runtime/protocol/diagnosis.hpp"

namespace muster::cli {

/// Keeps the end of each rank's standard error where that goes only to a file, so that a failure can quote it.
class LastLines {
 public:
  void add(JobId job, std::uint32_t size, Rank rank, const std::string& file, BytesView bytes);
  /// Empty if there are none.
  std::string of(const protocol::Evidence& evidence) const;
  void forget(JobId job);

 private:
  struct Tail {
    std::string file;
    Bytes bytes;
    bool is_cut = false;
  };

  std::map<JobId, std::map<Rank, Tail>> tails_;
};

/// Each line starts with a newline.
std::string lines_of(const protocol::Evidence& evidence, const std::string& last_lines);

}  // namespace muster::cli
