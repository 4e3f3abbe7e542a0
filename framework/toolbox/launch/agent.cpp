#include "framework/toolbox/launch/agent.hpp"

#include <array>
#include <csignal>

namespace muster::launch {

namespace {
constexpr std::size_t most_error_text = 1500;
}

Agent::Agent(Context& context, Command command, BytesView briefing, Handlers handlers)
    : context_(context), unwritten_(briefing), handlers_(std::move(handlers)) {
  Pipe input = Pipe::open();
  Pipe output = Pipe::open();
  Pipe errors = Pipe::open();
  command.descriptors = {
      {input.read.get(), STDIN_FILENO}, {output.write.get(), STDOUT_FILENO}, {errors.write.get(), STDERR_FILENO}};
  if (briefing.empty())
    command.descriptors = {{errors.write.get(), STDOUT_FILENO}, {errors.write.get(), STDERR_FILENO}};
  command.strays = Command::Strays::spared;
  process_ = context_.processes().spawn(command, handlers_.on_exit);

  errors_ = std::move(errors.read);
  errors_.make_nonblocking();
  reading_ = context_.loop().when_readable(errors_.get(), [this] { read_errors(); });
  if (briefing.empty()) return;
  input_ = std::move(input.write);
  output_ = std::move(output.read);
  input_.make_nonblocking();
  write_briefing();
}

void Agent::write_briefing() {
  const auto written = ::write(input_.get(), unwritten_.data(), unwritten_.size());
  const bool broken = written < 0 && errno != EAGAIN;
  if (written > 0) unwritten_.remove_prefix(static_cast<std::size_t>(written));
  if (!unwritten_.empty() && !broken) {
    if (!writing_) writing_ = context_.loop().when_writable(input_.get(), [this] { write_briefing(); });
    return;
  }
  writing_.reset();
  if (!broken) handlers_.on_briefed(std::move(output_), std::move(input_));
}

void Agent::read_errors() {
  std::array<char, 65536> block;  // NOLINT(*-member-init): filled by read
  const auto size = ::read(errors_.get(), block.data(), block.size());
  if (size == 0) reading_.reset();
  if (size <= 0) return;
  error_text_.append(block.data(), static_cast<std::size_t>(size));
  if (error_text_.size() > most_error_text) error_text_.erase(0, error_text_.size() - most_error_text);
}

void Agent::terminate() {
  if (killing_) return;
  process_->signal(SIGTERM);
  process_->signal(SIGCONT);
  killing_ = context_.loop().after(std::chrono::seconds(2), [this] { process_->signal(SIGKILL); });
}

std::string Agent::said() {
  read_errors();
  std::string text;
  bool line_ended = false;
  for (const char letter : error_text_) {
    if (letter == '\n' || letter == '\r') {
      line_ended = !text.empty();
      continue;
    }
    if (std::exchange(line_ended, false)) text += " / ";
    text += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  }
  return text;
}

}  // namespace muster::launch
