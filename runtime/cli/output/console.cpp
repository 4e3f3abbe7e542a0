#include "runtime/cli/output/console.hpp"

#include <unistd.h>

#include "framework/mca/guard.hpp"
#include "runtime/cli/output/writer.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

namespace {

std::string indent_after_newlines(std::string_view text) {
  while (text.ends_with('\n')) text.remove_suffix(1);
  std::string result;
  for (const char byte : text) result += byte == '\n' ? std::string_view("\n  ") : std::string_view(&byte, 1);
  return result;
}

}  // namespace

Error ended_by_signal(int number) {
  return Error(concat("ended by ", wording::signal_name(number)), {}, status::signalled + number);
}

Error head_killed_by(int signal) {
  return Error(concat("the head was killed by ", wording::signal_name(signal)),
               "if nobody sent that signal, look in the kernel's log for a lack of memory");
}

std::string message_for(const Error& error, std::string_view evidence) {
  const std::string remedy = error.remedy().empty() ? "" : '\n' + error.remedy();
  return concat("muster: ", indent_after_newlines(error.what()), indent_after_newlines(evidence),
                indent_after_newlines(remedy), '\n');
}

int status_of(const std::function<int()>& action) {
  Error failure;
  try {
    return action();
  } catch (...) {
    failure = mca::current_error({});
  }
  write_fully(STDERR_FILENO, message_for(failure));
  return failure.status();
}

bool print(std::string_view text) {
  const int number = write_fully(STDOUT_FILENO, text);
  if (number != 0 && number != EPIPE) throw os_error("cannot write to standard output", number);
  return number == 0;
}

}  // namespace muster::cli
