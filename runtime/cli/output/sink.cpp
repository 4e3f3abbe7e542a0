#include "runtime/cli/output/sink.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <span>

#include "framework/mca/guard.hpp"
#include "framework/toolbox/system_files.hpp"
#include "runtime/cli/files.hpp"

namespace muster::cli {

namespace {

constexpr std::size_t most_open_files = 64;
constexpr int wide_pipe_bytes = 1 << 20;

/// After a failed write: waits until it is worth repeating, or returns false. Others may make a descriptor
/// non-blocking.
bool await_room(int descriptor) {
  if (errno != EAGAIN && errno != EINTR) return false;
  pollfd writable{descriptor, POLLOUT, 0};
  ::poll(&writable, 1, -1);
  return true;
}

int write_parts(int descriptor, std::span<iovec> parts, std::atomic<std::uint64_t>* writes) {
  while (!parts.empty()) {
    const ssize_t result = ::writev(descriptor, parts.data(), static_cast<int>(parts.size()));
    if (result < 0 && !await_room(descriptor)) return errno;
    if (result > 0 && writes != nullptr) ++*writes;
    auto written = static_cast<std::size_t>(std::max<ssize_t>(result, 0));
    for (; !parts.empty() && written >= parts[0].iov_len; parts = parts.subspan(1)) written -= parts[0].iov_len;
    if (written > 0) parts[0] = {static_cast<char*>(parts[0].iov_base) + written, parts[0].iov_len - written};
  }
  return 0;
}

iovec part_of(BytesView bytes) { return {const_cast<char*>(bytes.data()), bytes.size()}; }

/// Only a pipe takes a spool as it is: splice() does not keep apart the processes that share a file's offset.
int write_pieces(int descriptor, std::vector<OutputWriter::Piece>& pieces, std::atomic<std::uint64_t>& writes) {
  std::vector<iovec> parts;
  for (auto& piece : pieces) {
    Spool* spool = piece.payload.spool();
    if (spool != nullptr && is_pipe(descriptor)) {
      if (const int number = write_parts(descriptor, parts, &writes); number != 0) return number;
      parts.clear();
      while (spool->size() > 0) {
        if (spool->pour_into(descriptor) >= 0) {
          ++writes;
        } else if (!await_room(descriptor)) {
          return errno;
        }
      }
    } else if (!piece.payload.empty()) {
      parts.push_back(part_of(piece.payload.bytes().view()));
    }
  }
  return write_parts(descriptor, parts, &writes);
}

Error write_failure(const Destination& to, int number) {
  const std::string name = !to.path.empty()                 ? to.path
                           : to.descriptor == STDOUT_FILENO ? "standard output"
                           : to.descriptor == STDERR_FILENO ? "standard error"
                                                            : "the events' file";
  if (number == EPIPE) return Error(concat(name, " was closed by its reader"), {}, status::signalled + SIGPIPE);
  return Error(
      os_error(concat("cannot write to ", name), number).cause(),
      number == ENOSPC || number == EDQUOT ? "make room, or send the output elsewhere" : "send the output elsewhere");
}

ino_t inode_of(const std::string& path) {
  struct stat about {};
  return ::stat(path.c_str(), &about) == 0 ? about.st_ino : 0;
}

/// Moves only the folders rank.N, since the user may keep anything else beside them.
void put_ranks_aside(const std::string& folder) {
  auto names = entries_of(folder);
  std::erase_if(names, [](const std::string& name) {
    return !name.starts_with("rank.") || name.find_first_not_of("0123456789", name.find('.') + 1) != std::string::npos;
  });
  if (names.empty()) return;
  const std::string aside = unused_name(folder + "/earlier");
  make_folders(aside);
  for (const std::string& name : names) move(concat(folder, '/', name), concat(aside, '/', name));
}

}  // namespace

int write_fully(int descriptor, BytesView bytes) {
  iovec part = part_of(bytes);
  return write_parts(descriptor, {&part, 1}, nullptr);
}

std::optional<Error> Sink::take(std::vector<Piece>& pieces) {
  using enum OutputWriter::Action;
  const Piece& first = pieces.front();
  if (first.action == write_bytes) return write(pieces);
  std::optional<Error> first_failure;
  for (const Piece& piece : pieces) {
    std::optional<Error> failure;
    if (piece.action == run_task) {
      failure = perform(piece);
    } else if (piece.action == close) {
      claimed_.erase(piece.to.folder);
      close_files();
      failure = std::exchange(close_failure_, std::nullopt);
    } else {
      failure = claim(piece);
    }
    if (failure && piece.action != run_task) failed_.push_back(piece.to);
    if (!first_failure) first_failure = std::move(failure);
  }
  return first_failure;
}

std::optional<Error> Sink::write(std::vector<Piece>& pieces) {
  const Destination& to = pieces.front().to;
  std::size_t size = 0;
  for (const auto& piece : pieces) size += piece.payload.size();
  if (size == 0 || std::ranges::find(failed_, to) != failed_.end()) return std::nullopt;

  int descriptor = to.descriptor;
  auto failure = mca::guard({}, [&] { descriptor = to.path.empty() ? descriptor : file(to); });
  const int number = failure ? 0 : write_pieces(descriptor, pieces, writes_);
  if (descriptor == STDOUT_FILENO) widen_when_busy(size);
  if (number != 0 && (to.descriptor != STDERR_FILENO || !pieces.front().is_message))
    failure = write_failure(to, number);
  if (failure) failed_.push_back(to);
  return failure;
}

std::optional<Error> Sink::perform(const Piece& piece) {
  const Destination& to = piece.to;
  if (std::ranges::find(failed_, to) != failed_.end()) return std::nullopt;
  const auto write_all = [&](BytesView bytes) {
    iovec part = part_of(bytes);
    const auto failure = mca::guard({}, [&] {
      if (const int number = write_parts(to.path.empty() ? to.descriptor : file(to), {&part, 1}, &writes_))
        throw write_failure(to, number);
    });
    if (!failure) return;
    failed_.push_back(to);
    throw Error(*failure);
  };
  return mca::guard({}, [&] { piece.task(write_all); });
}

// ---- Files and folders

int Sink::file(const Destination& to) {
  if (auto known = open_.find(to.path); known != open_.end()) return known->second.get();
  if (open_.size() == most_open_files) close_files();
  const bool names_stream = to.path.starts_with("/dev/std") || to.path.starts_with("/dev/fd/");
  const bool is_new = to.folder.empty() && !names_stream && made_.insert(to.path).second;
  if (is_new) put_aside(to.path);
  // Another run may have made the folder since it was claimed.
  const auto claim = claimed_.find(to.folder);
  const bool makes_folder = claim != claimed_.end() && claim->second.inode == 0;
  if (makes_folder) put_aside(to.folder);
  const std::string path = to.folder.empty() ? to.path : folder_now(to.folder) + to.path.substr(to.folder.size());
  const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (is_new ? O_TRUNC : 0);
  Descriptor opened(::open(path.c_str(), flags, 0666));
  if (!opened && errno == ENOENT) {
    make_folders(path.substr(0, path.rfind('/') + 1));
    opened = Descriptor(::open(path.c_str(), flags, 0666));
  }
  if (!opened) throw write_failure(to, errno);
  if (makes_folder) claim->second.inode = inode_of(to.folder);
  return (open_[to.path] = std::move(opened)).get();
}

/// Where this run's folder is by now: a run that has started since may have put it aside.
std::string Sink::folder_now(const std::string& folder) const {
  const auto claim = claimed_.find(folder);
  if (claim == claimed_.end()) return folder;
  const auto& [aside, marker, own] = claim->second;
  if (own == 0 || inode_of(folder + marker) == own) return folder;
  for (unsigned number = 1; const ino_t inode = inode_of(concat(aside, '.', number, marker)); ++number) {
    if (inode == own) return concat(aside, '.', number);
  }
  return folder;
}

std::optional<Error> Sink::claim(const Piece& piece) {
  using enum OutputWriter::Action;
  const std::string& folder = piece.to.folder;
  return mca::guard({}, [&] {
    if (piece.action == claim_file) {
      if (made_.insert(piece.to.path).second) put_aside(piece.to.path);
    } else if (piece.action == claim_ranks) {
      if (made_.insert(folder).second) put_ranks_aside(folder);
    } else if (piece.action == claim_folder) {
      put_aside(folder);
      claimed_[folder] = {.aside = folder};
    } else {
      claim_results_in(folder);
    }
  });
}

/// Only the two streams are put aside. Anything else in the folder is the user's, and the job may be using it.
void Sink::claim_results_in(const std::string& folder) {
  constexpr std::array streams{"/stdout", "/stderr"};
  const std::filesystem::path path(folder);
  const std::string aside = path.parent_path() / ".earlier" / path.filename();
  if (::mkdir(folder.c_str(), 0777) != 0 &&
      std::ranges::any_of(streams, [&](const char* name) { return inode_of(folder + name) != 0; })) {
    const std::string earlier = unused_name(aside);
    make_folders(earlier);
    for (const char* name : streams) move(folder + name, earlier + name);
  }
  for (const char* name : streams) file({.path = folder + name, .folder = folder});
  claimed_[folder] = {aside, streams[0], inode_of(folder + streams[0])};
}

void Sink::close_files() {
  for (auto& [path, descriptor] : std::exchange(open_, {})) {
    if (::close(descriptor.release()) != 0 && !close_failure_) close_failure_ = write_failure({.path = path}, errno);
  }
}

/// A wider pipe takes fewer turns between writer and reader. It counts against the user's quota of pipe memory,
/// so only a job with much output gets one.
void Sink::widen_when_busy(std::size_t bytes) {
  constexpr std::size_t busy = std::size_t{4} << 20;
  if (bytes_out_ >= busy) return;
  bytes_out_ += bytes;
  if (bytes_out_ >= busy) ::fcntl(STDOUT_FILENO, F_SETPIPE_SZ, wide_pipe_bytes);
}

}  // namespace muster::cli
