#include "runtime/cli/batch/log.hpp"

#include <sys/file.h>

#include <fstream>
#include <unordered_map>

#include "runtime/cli/output/writer.hpp"

namespace muster::cli {

BatchLog::BatchLog(std::string path)
    : path_(std::move(path)), file_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (!file_) throw usage_error(os_error("cannot write to " + path_).cause(), "give --log another file");
  // A lock of this kind is not inherited by the head, which may outlive a killed client by a moment.
  if (::lockf(file_.get(), F_TEST, 0) != 0 && (errno == EACCES || errno == EAGAIN))
    throw usage_error("another batch is writing " + path_, "wait for it, or give --log another file");
}

std::vector<bool> BatchLog::read_successes(const std::vector<TextLine>& jobs) {
  std::vector<bool> done(jobs.size());
  std::unordered_map<std::string, std::size_t> moved;
  const auto note = [&](const json::Attempt& success) {
    const auto job = std::ranges::lower_bound(jobs, success.line, {}, &TextLine::number);
    const auto index = static_cast<std::size_t>(job - jobs.begin());
    if (job != jobs.end() && job->text == success.command && !done[index]) {
      done[index] = true;
    } else {
      ++moved[success.command];
    }
  };

  std::ifstream log(path_);
  std::string text;
  // A last line without its ending was cut short by a crash, after which some file systems leave zeros.
  const auto was_cut = [&] { return log.eof() && (text.starts_with('{') || text.starts_with('\0')); };
  for (std::size_t number = 1; std::getline(log, text) && !was_cut(); ++number) {
    try {
      if (const auto attempt = json::read_log_record(text); attempt.status == 0) note(attempt);
    } catch (const Error& error) {
      throw error.at(concat(path_, ':', number));
    }
    kept_bytes_ += static_cast<off_t>(text.size() + 1);
  }

  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const auto match = done[index] ? moved.end() : moved.find(jobs[index].text);
    if (match == moved.end()) continue;
    done[index] = true;
    if (--match->second == 0) moved.erase(match);
  }
  return done;
}

void BatchLog::begin() {
  // Some file systems have no locks, and a pipe has no length.
  [[maybe_unused]] const int locked = ::lockf(file_.get(), F_TLOCK, 0);
  if (::ftruncate(file_.get(), kept_bytes_) != 0 && errno != EINVAL) throw os_error("cannot write to " + path_);
}

void BatchLog::write(const json::Attempt& attempt) {
  if (const int number = write_fully(file_.get(), json::log_record(attempt)); number != 0)
    throw Error(os_error("cannot write to " + path_, number).cause(), "make room, and run the batch with --resume");
}

}  // namespace muster::cli
