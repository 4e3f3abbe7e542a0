// A question is one packet: a letter for its kind, then its text. The answer is one packet with a line.
#include "runtime/cli/session/prompter.hpp"

#include <sys/socket.h>

#include <climits>

#include "runtime/cli/output/writer.hpp"
#include "runtime/cli/session/local_socket.hpp"

namespace muster::cli {

namespace {

constexpr const char* socket_variable = "MUSTER_ASKPASS";
constexpr char secret_question = 's';
constexpr char open_question = 'o';
/// Such as "touch your security key": ssh ends its askpass when that has been done.
constexpr char mere_notice = 'n';

std::string read_once(const Descriptor& from) {
  std::string text(PIPE_BUF, '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(::read(from.get(), text.data(), text.size()), 0)));
  return text;
}

}  // namespace

Prompter::Prompter(mca::Services& services, Descriptor terminal, std::function<void(bool)> on_asking)
    : loop_(services.loop), terminal_(std::move(terminal)), on_asking_(std::move(on_asking)), name_("muster-askpass-") {
  for (const unsigned char byte : services.random(16)) name_ += static_cast<char>('a' + byte % 26);
  listener_ = listen_locally('\0' + name_, SOCK_SEQPACKET);
  await_caller();
}

Prompter::~Prompter() {
  if (saved_modes_) ::tcsetattr(terminal_.get(), TCSANOW, &*saved_modes_);
}

Environment Prompter::variables(const std::string& program) const {
  return {{"SSH_ASKPASS=" + program, "SSH_ASKPASS_REQUIRE=force", concat(socket_variable, '=', name_)}};
}

void Prompter::await_caller() {
  socket_watch_ = loop_.when_readable(listener_.get(), [this] {
    caller_ = accept_own_user(listener_);
    if (caller_) socket_watch_ = loop_.when_readable(caller_.get(), [this] { on_caller_readable(); });
  });
}

void Prompter::on_caller_readable() {
  // A caller sends one question. If its socket is readable again, ssh has ended it.
  if (asking_) return end_question();
  const std::string question = read_once(caller_);
  if (question.empty()) return end_question();
  asking_ = true;
  on_asking_(true);
  if (termios modes{}; question[0] == secret_question && ::tcgetattr(terminal_.get(), &modes) == 0) {
    saved_modes_ = modes;
    modes.c_lflag &= ~tcflag_t{ECHO};
    ::tcsetattr(terminal_.get(), TCSAFLUSH, &modes);
  }
  write_fully(terminal_.get(), concat("\r\033[K", question.substr(1), question[0] == mere_notice ? "\n" : ""));
  if (question[0] != mere_notice) terminal_watch_ = loop_.when_readable(terminal_.get(), [this] { pass_answer(); });
}

void Prompter::pass_answer() {
  const std::string answer = read_once(terminal_);
  if (!answer.empty()) write_fully(caller_.get(), answer);
  end_question();
}

void Prompter::end_question() {
  if (const auto modes = std::exchange(saved_modes_, std::nullopt)) {
    ::tcsetattr(terminal_.get(), TCSANOW, &*modes);
    write_fully(terminal_.get(), "\n");
  }
  terminal_watch_.reset();
  await_caller();
  caller_ = {};
  if (std::exchange(asking_, false)) on_asking_(false);
}

std::optional<int> serve_as_askpass(const Environment& environment, const std::string& question) {
  const auto name = environment.get(socket_variable);
  if (!name) return std::nullopt;
  const auto hint = environment.get("SSH_ASKPASS_PROMPT");
  const bool is_open = hint == "confirm" || question.find("(yes/no") != std::string::npos;
  const char kind = hint == "none" ? mere_notice : is_open ? open_question : secret_question;

  const Descriptor client = connect_locally('\0' + *name, SOCK_SEQPACKET);
  if (!client || write_fully(client.get(), kind + question) != 0) return 1;
  const std::string answer = read_once(client);
  return answer.empty() || write_fully(STDOUT_FILENO, answer) != 0 ? 1 : 0;
}

}  // namespace muster::cli
