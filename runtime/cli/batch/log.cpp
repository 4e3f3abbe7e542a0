#include "runtime/cli/batch/log.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include <fstream>

#include "framework/toolbox/words.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/output/writer.hpp"

namespace muster::cli {

namespace {

constexpr std::size_t longest_recoded_log = std::size_t{1} << 30;

/// After a crash the last record may lack its end, or on some file systems consist of zeros.
bool was_cut(const std::string& last_line) {
  return last_line.starts_with('\0') || (last_line.starts_with('{') && !json::is_whole(last_line));
}

}  // namespace

void BatchLog::open() {
  file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!file_) throw usage_error(os_error("cannot write to " + path_).cause(), "give --log another file");
  lock();
}

/// A lock of this kind is not inherited by the head, which may outlive a killed client by a moment. But closing any
/// descriptor of the file drops it, so it is taken again after reading and copying. Some file systems have no locks, so
/// only another's lock is an error. Batches may share a device or a pipe.
void BatchLog::lock() const {
  struct stat about {};
  if (::fstat(file_.get(), &about) == 0 && !S_ISREG(about.st_mode)) return;
  if (::lockf(file_.get(), F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN))
    throw usage_error("another batch is writing " + path_, "wait for it, or give --log another file");
}

void BatchLog::read_lines(const std::function<void(std::size_t, const std::string&)>& take) {
  kept_bytes_ = 0;
  std::ifstream log(path_);
  std::size_t number = 0;
  for (std::string text; std::getline(log, text);) {
    if (number == 0 && is_wide_text(text) && text.find('{') != std::string::npos) {
      for (const TextLine& line : muster::read_lines(path_, "log", longest_recoded_log)) {
        take(line.number, line.text);
        repair_ += line.text + '\n';
      }
      return;
    }
    // getline() returns lines that end in a lone carriage return as one text.
    const auto last_line = text.rfind('\r') + 1;
    if (log.eof() && was_cut(text.substr(last_line))) text.resize(last_line);
    *kept_bytes_ += static_cast<off_t>(text.size() + (log.eof() ? 0 : 1));
    if (log.eof() && !text.empty()) repair_ = "\n";
    for (const TextLine& line : decode_lines(text + '\n', path_)) take(++number, line.text);
  }
  if (log.bad()) throw os_error("cannot read " + path_);
}

Successes BatchLog::read_successes(SuccessFinder finder) {
  read_lines([&](std::size_t number, const std::string& text) {
    try {
      if (!trim(text).empty()) finder.take(json::read_log_record(text));
    } catch (const Error& error) {
      throw error.at(concat(path_, ':', number));
    }
  });
  lock();
  return finder.conclude();
}

void BatchLog::begin() {
  const bool is_recoded = kept_bytes_ == 0 && !repair_.empty();
  const bool is_shared = same_file(file_.get(), STDOUT_FILENO) || same_file(file_.get(), STDERR_FILENO);
  // Where the old records cannot be kept aside they stay, and the new ones follow.
  const bool may_cut = (kept_bytes_ && !is_recoded) || (!is_shared && copy_aside(path_));
  if (is_recoded && !may_cut) throw Error("cannot keep a copy of " + path_, "save it as UTF-8");
  lock();
  // A pipe cannot be truncated.
  if (may_cut && ::ftruncate(file_.get(), kept_bytes_.value_or(0)) != 0 && errno != EINVAL)
    throw os_error("cannot write to " + path_);
  append(std::exchange(repair_, {}));
}

void BatchLog::write(const json::Attempt& attempt) { append(json::log_record(attempt)); }

void BatchLog::append(BytesView bytes) {
  if (const int number = bytes.empty() ? 0 : write_fully(file_.get(), bytes); number != 0)
    throw Error(os_error("cannot write to " + path_, number).cause(), "make room, and run the batch with --resume");
}

}  // namespace muster::cli
