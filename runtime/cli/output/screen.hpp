// Standard output and error as one surface, on which output, messages and a status line do not run into each other.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "runtime/cli/output/writer.hpp"
#include "runtime/protocol/output.hpp"

namespace muster::cli {

/// Puts the prefix before each line that begins in these bytes.
Bytes with_prefix(BytesView bytes, const std::string& prefix, bool at_line_start);

class Screen {
 public:
  explicit Screen(OutputWriter& writer) : writer_(writer) {}

  /// A rank's bytes. Another rank's unfinished line is ended first, but only on a terminal or where a prefix has
  /// been asked for, since everywhere else the bytes must stay exact. The prefix starts each line.
  void output(const protocol::Output& from, Payload payload, const std::string& prefix);
  /// Whole lines of Muster's own.
  void lines(protocol::Stream stream, std::string text);
  /// Shows a line below the output until something else is written; an empty one removes it. Only on a terminal.
  void status(const std::string& text);
  /// Has the writer's thread do something that may write to the stream.
  void perform(protocol::Stream stream, OutputWriter::Task task) {
    writer_.write({.to = state_of(stream).to, .action = OutputWriter::Action::run_task, .task = std::move(task)});
  }
  /// Sends both streams to a file from now on.
  void redirect(const std::string& path);

 private:
  struct StreamState {
    Destination to;
    std::optional<bool> terminal;
    /// The rank that has left a line unfinished.
    std::optional<RankName> open_line;
  };

  StreamState& state_of(protocol::Stream stream) { return streams_.at(static_cast<std::size_t>(stream)); }
  static bool is_terminal(StreamState& state);
  /// Where both streams go to one place, they share the open line of standard output.
  std::optional<RankName>& open_line(protocol::Stream stream);
  void put(protocol::Stream stream, std::string text);
  void hide_status();

  OutputWriter& writer_;
  std::array<StreamState, 2> streams_{StreamState{{1}}, StreamState{{2}}};
  std::optional<bool> one_place_;
  bool status_shown_ = false;
};

}  // namespace muster::cli
