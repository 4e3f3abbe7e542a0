#include "runtime/daemon/job/job_input.hpp"

#include <algorithm>
#include <utility>

namespace muster::daemon {

void JobInput::open() {
  open_ = true;
  for (const Block& block : untaken_) {
    for (const Reader& reader : readers_) reader.streams->feed(block.bytes);
  }
  report_taken();
}

void JobInput::receive(Buffer bytes, Callback on_taken) {
  if (closed_) return on_taken();
  const Block& block = untaken_.emplace_back(Block{std::move(bytes), std::move(on_taken)});
  if (!open_) return;
  for (const Reader& reader : readers_) reader.streams->feed(block.bytes);
  report_taken();
}

void JobInput::fed(std::size_t reader) {
  ++readers_.at(reader).blocks_taken;
  report_taken();
}

void JobInput::close() {
  closed_ = true;
  for (const Block& block : std::exchange(untaken_, {})) block.on_taken();
}

void JobInput::report_taken() {
  auto has_taken_the_next = [this](const Reader& reader) { return reader.blocks_taken > blocks_taken_; };
  for (; !untaken_.empty() && std::ranges::all_of(readers_, has_taken_the_next); ++blocks_taken_) {
    untaken_.front().on_taken();
    untaken_.pop_front();
  }
}

}  // namespace muster::daemon
