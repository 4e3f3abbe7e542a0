// Reads standard input on a thread, since a read can block whatever poll() has said: the file's server may be dead, or
// another process may have taken the pipe's bytes.
#pragma once

#include <memory>
#include <muster/bytes.hpp>
#include <muster/loop.hpp>

namespace muster::cli {

class InputReader {
 public:
  struct Block {
    /// Empty at the end of the input, and after an error.
    Bytes bytes;
    int error = 0;
  };

  /// `on_block` is called from the loop.
  InputReader(Loop& loop, std::function<void(Block)> on_block);
  InputReader(const InputReader&) = delete;
  InputReader& operator=(const InputReader&) = delete;
  ~InputReader();

  /// One read at a time.
  void read(std::size_t most);

 private:
  struct Shared;
  static void serve(const std::shared_ptr<Shared>& shared);

  /// The thread is left behind if its read never returns.
  std::shared_ptr<Shared> shared_;
};

}  // namespace muster::cli
