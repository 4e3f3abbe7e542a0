#include "runtime/daemon/system/pipe_streams.hpp"

#include <sys/ioctl.h>
#include <termios.h>

#include <list>

#include "framework/os/child_setup.hpp"
#include "runtime/daemon/system/line_reader.hpp"

namespace muster::daemon {

namespace {

using protocol::Stream;

/// With the kernel's usual modes. The write end is empty if the system has no pty left.
Pipe open_pty(std::uint16_t rows, std::uint16_t columns) {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Pipe pty{Descriptor(posix_openpt(flags))};
  if (pty.read && unlockpt(pty.read.get()) == 0) pty.write = Descriptor(ioctl(pty.read.get(), TIOCGPTPEER, flags));
  const winsize size{rows, columns, 0, 0};
  if (pty.write) ioctl(pty.read.get(), TIOCSWINSZ, &size);
  return pty;
}

/// A pty makes the C library flush each line. If none can be had, a pipe will do.
Pipe open_raw_pty(std::uint16_t rows, std::uint16_t columns) {
  Pipe pty = open_pty(rows, columns);
  termios mode{};
  if (!pty.write || tcgetattr(pty.write.get(), &mode) != 0) return Pipe::open();
  cfmakeraw(&mode);
  tcsetattr(pty.write.get(), TCSANOW, &mode);
  return pty;
}

class PipeStreams final : public RankStreams {
 public:
  PipeStreams(Loop& loop, Options options, Handlers handlers)
      : loop_(loop), handlers_(std::move(handlers)), is_interactive_(options.interactive) {
    if (is_interactive_) {
      open_terminal(options);
      return;
    }
    add_output(Stream::out, options.columns > 0 ? open_raw_pty(options.rows, options.columns) : Pipe::open(), options);
    if (!options.merge_error) add_output(Stream::error, Pipe::open(), options);
    if (!options.input) return;
    Pipe input = Pipe::open();
    input.write.make_nonblocking();
    input_ = std::move(input.write);
    ranks_input_ = std::move(input.read);
  }

  void connect(Command& command) override {
    if (is_interactive_) {
      command.descriptors.push_back({ranks_outputs_.front().get(), STDIN_FILENO});
      ChildSetup::amend(command).takes_terminal = true;
    }
    if (ranks_input_) command.descriptors.push_back({ranks_input_.get(), STDIN_FILENO});
    command.descriptors.push_back({ranks_outputs_.front().get(), STDOUT_FILENO});
    command.descriptors.push_back({ranks_outputs_.back().get(), STDERR_FILENO});
  }

  void launched() override {
    ranks_input_ = {};
    ranks_outputs_.clear();
  }

  void resume() override {
    for (auto& reader : readers_) reader.resume();
  }

  void drain() override {
    for (auto& reader : readers_) reader.drain();
    close_input();
  }

  void feed(Buffer block) override {
    unfed_.push_back(std::move(block));
    if (feeding_) return;
    feeding_ = input_ ? loop_.when_writable(input_.get(), [this] { write_input(); })
                      : loop_.after({}, [this] { write_input(); });
  }

  void resize(std::uint16_t rows, std::uint16_t columns) override {
    const winsize size{rows, columns, 0, 0};
    ioctl(readers_.front().source(), TIOCSWINSZ, &size);
  }

 private:
  void open_terminal(const Options& options) {
    Pipe pty = open_pty(options.rows, options.columns);
    if (pty.write) input_ = Descriptor(fcntl(pty.read.get(), F_DUPFD_CLOEXEC, 0));
    if (!input_) throw os_error("cannot open a terminal for the rank");
    add_output(Stream::out, std::move(pty), options);
  }

  /// A terminal's end of input holds for one read, and is lost when a program changes the modes. So it is repeated.
  void type_end_of_input() {
    constexpr char end = CEOF;
    if (::write(input_.get(), &end, 1) == 1)
      ending_input_ = loop_.after(std::chrono::milliseconds(100), [this] { type_end_of_input(); });
  }

  void add_output(Stream stream, Pipe pipe, const Options& options) {
    ranks_outputs_.push_back(std::move(pipe.write));
    auto on_lines = [this, stream](Buffer lines) { handlers_.on_output(stream, std::move(lines)); };
    auto on_ended = [this] {
      if (std::ranges::all_of(readers_, &LineReader::ended)) handlers_.on_ended();
    };
    readers_.emplace_back(loop_, std::move(pipe.read), options,
                          LineReader::Handlers{handlers_.may_read, on_lines, on_ended});
  }

  void write_input() {
    while (!unfed_.empty()) {
      Buffer& block = unfed_.front();
      const auto written = input_ && !block.empty() ? ::write(input_.get(), block.data(), block.size()) : 0;
      if (written < 0 && errno == EAGAIN) return;
      if (block.empty() && is_interactive_) {
        type_end_of_input();
      } else if (written <= 0) {
        feeding_.reset();
        input_ = {};
      } else if (static_cast<std::size_t>(written) < block.size()) {
        block = block.slice(static_cast<std::size_t>(written));
        return;
      }
      unfed_.pop_front();
      handlers_.on_fed();
    }
    feeding_.reset();
  }

  void close_input() {
    feeding_ = loop_.after({}, [this] { write_input(); });
    input_ = {};
  }

  Loop& loop_;
  Handlers handlers_;
  bool is_interactive_;
  Descriptor ranks_input_;
  std::vector<Descriptor> ranks_outputs_;
  std::list<LineReader> readers_;
  Descriptor input_;
  std::list<Buffer> unfed_;
  Handle feeding_;
  Handle ending_input_;
};

}  // namespace

std::unique_ptr<RankStreams> open_pipe_streams(Loop& loop, RankStreams::Options options,
                                               RankStreams::Handlers handlers) {
  return std::make_unique<PipeStreams>(loop, options, std::move(handlers));
}

}  // namespace muster::daemon
