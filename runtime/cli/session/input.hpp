// Sends standard input to a job, as fast as the job takes it.
#pragma once

#include <muster/loop.hpp>
#include <optional>

#include "runtime/cli/session/input_reader.hpp"
#include "runtime/protocol/client.hpp"

namespace muster::cli {

/// Never makes the descriptor non-blocking, since other processes share it.
class InputPump {
 public:
  enum class Source : std::uint8_t { nothing, file, stream, terminal };
  static Source inspect();

  /// `send` gets no bytes at the end of the input, and an error in place of that if a read fails.
  InputPump(Loop& loop, Source source, std::function<void(Result<Bytes>)> send);

  void start();
  /// Leaves the rest of the input unread.
  void stop();
  void taken(std::uint64_t bytes);
  /// While held, a terminal is not read, so that the answer to a question of ssh's does not go to the job.
  void hold(bool held);
  /// The path of standard input, if it is a file and a read of it has hung. Otherwise empty.
  std::string hung_file() const;

 private:
  void arm();
  void read();
  void take(InputReader::Block block);
  void wait_for_foreground();

  Loop& loop_;
  Source source_;
  std::function<void(Result<Bytes>)> send_;
  std::size_t room_ = protocol::client::input_window;
  bool started_ = false;
  bool held_ = false;
  Handle wait_;
  std::optional<InputReader> reader_;
  /// When the read began that the reader has yet to finish.
  std::optional<Duration> reading_since_;
};

}  // namespace muster::cli
