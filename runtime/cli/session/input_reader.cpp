#include "runtime/cli/session/input_reader.hpp"

#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <utility>

#include "framework/os/threads.hpp"

namespace muster::cli {

struct InputReader::Shared {
  Loop& loop;
  std::function<void(Block)> on_block;
  std::mutex lock;
  std::condition_variable changed;
  std::size_t wanted = 0;
  /// Once this is set, `loop` may be gone.
  bool closed = false;
};

InputReader::InputReader(Loop& loop, std::function<void(Block)> on_block)
    : shared_(new Shared{loop, std::move(on_block)}) {
  start_thread([shared = shared_] { serve(shared); }).detach();
}

InputReader::~InputReader() {
  const std::lock_guard lock(shared_->lock);
  shared_->closed = true;
  shared_->changed.notify_one();
}

void InputReader::read(std::size_t most) {
  std::unique_lock lock(shared_->lock);
  shared_->wanted = most;
  lock.unlock();
  shared_->changed.notify_one();
}

void InputReader::serve(const std::shared_ptr<Shared>& shared) {
  std::unique_lock lock(shared->lock);
  while (true) {
    shared->changed.wait(lock, [&] { return shared->closed || shared->wanted > 0; });
    if (shared->closed) return;
    Block block{Bytes(std::exchange(shared->wanted, 0), '\0')};
    lock.unlock();
    const ssize_t count = ::read(STDIN_FILENO, block.bytes.data(), block.bytes.size());
    block.error = count < 0 ? errno : 0;
    block.bytes.resize(count < 0 ? 0 : static_cast<std::size_t>(count));
    lock.lock();
    if (shared->closed) return;
    shared->loop.post([shared, block = std::move(block)]() mutable {
      if (!shared->closed) shared->on_block(std::move(block));
    });
  }
}

}  // namespace muster::cli
