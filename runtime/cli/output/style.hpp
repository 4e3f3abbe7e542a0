// What the user asked to have done to a job's output.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace muster::cli {

struct OutputStyle {
  enum class Tag : std::uint8_t { none, rank, job_rank_and_stream };
  Tag tag = Tag::none;
  std::string tag_gap = " ";
  bool timestamps = false;
  /// Where each rank's files go; empty for none.
  std::string folder;
  bool folder_per_job = true;
  bool only_to_files = false;
  /// The patterns of output/pattern.hpp: for each line's start, and for the files of standard output and error.
  std::string prefix;
  std::array<std::string, 2> files;
  /// A stream that goes to such files is shown too.
  bool copies_files = false;
  /// In a batch: the job's own folder, whose stdout and stderr take the place of the streams.
  std::string results;
  /// Unless this is `none`, nothing is shown before the job has ended.
  enum class Holding : std::uint8_t { none, grouped, folded };
  Holding holding = Holding::none;
};

}  // namespace muster::cli
