// What the user asked to have done to a job's output.
#pragma once

#include <cstdint>
#include <string>

namespace muster::cli {

struct OutputStyle {
  enum class Tag : std::uint8_t { none, rank, job_rank_and_stream };
  Tag tag = Tag::none;
  bool timestamps = false;
  /// Where each rank's files go; empty for none.
  std::string folder;
  bool folder_per_job = true;
  bool only_to_files = false;
};

}  // namespace muster::cli
