#include "runtime/cli/files.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <muster/descriptor.hpp>
#include <tuple>

#include "framework/os/closing.hpp"
#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::cli {

namespace {

bool same_inode(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

std::string working_directory(const Environment& environment) {
  std::array<char, PATH_MAX> actual{};
  if (::getcwd(actual.data(), actual.size()) == nullptr)
    throw usage_error(os_error("cannot tell the working directory").cause(), "change to another, or give --wdir");
  const auto named = environment.get("PWD");
  if (!named || *named == actual.data() || !named->starts_with('/')) return actual.data();
  struct stat there {};
  struct stat here {};
  const bool right = ::stat(named->c_str(), &there) == 0 && ::stat(".", &here) == 0 && same_inode(there, here);
  return right ? *named : actual.data();
}

/// An error's number, or 0.
int obstacle_to_writing_in(std::string folder) {
  if (!folder.starts_with('/')) folder.insert(0, "./");
  while (::access((folder + "/.").c_str(), W_OK) != 0) {
    const auto slash = folder.rfind('/');
    if (errno != ENOENT || slash == std::string::npos) return errno;
    folder.resize(slash);
  }
  return 0;
}

}  // namespace

void make_folders(const std::string& path) {
  for (std::size_t end = 1; end <= path.size(); ++end) {
    if (end == path.size() || path[end] == '/') ::mkdir(path.substr(0, end).c_str(), 0777);
  }
}

void require_writable_folder(const std::string& folder, std::string_view option) {
  if (const int number = obstacle_to_writing_in(folder); number != 0) {
    throw usage_error(os_error("cannot write to the folder " + in_quotes(folder), number).cause(),
                      concat("give ", option, " another"));
  }
}

std::string unused_name(const std::string& path) {
  std::string name;
  struct stat about {};
  for (unsigned number = 1; name.empty() || ::lstat(name.c_str(), &about) == 0; ++number)
    name = concat(path, '.', number);
  return name;
}

void move(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0 && errno != ENOENT)
    throw Error(os_error(concat("cannot move the earlier ", from, " to ", to)).cause(), "send the output elsewhere");
}

bool copy_aside(const std::string& path) {
  std::error_code failure;
  const std::filesystem::path file = std::filesystem::canonical(path, failure);
  if (!std::filesystem::is_regular_file(file, failure) || std::filesystem::is_empty(file, failure)) return true;
  return std::filesystem::copy_file(file, unused_name(file), failure);
}

void put_aside(const std::string& path) {
  struct stat about {};
  if (::lstat(path.c_str(), &about) != 0) return;
  if (S_ISLNK(about.st_mode) && !copy_aside(path))
    throw Error("cannot keep a copy of the earlier " + path, "send the output elsewhere");
  const bool has_contents =
      S_ISDIR(about.st_mode) ? !entries_of(path).empty() : S_ISREG(about.st_mode) && about.st_size > 0;
  if (has_contents) move(path, unused_name(path));
}

std::vector<TextLine> read_list(const std::string& path, std::string_view kind) {
  constexpr std::size_t longest = std::size_t{256} << 20;
  if (path != "-") return read_lines(path, kind, longest);
  return decode_lines(read_rest(STDIN_FILENO, path, kind, longest), "standard input");
}

std::string absolute_path(const Environment& environment, const std::string& path) {
  if (path.starts_with('/')) return path;
  return concat(working_directory(environment), path.empty() ? "" : "/", path);
}

bool is_pipe(int descriptor) {
  struct stat facts {};
  return ::fstat(descriptor, &facts) == 0 && S_ISFIFO(facts.st_mode);
}

bool same_file(int one, int other) {
  struct stat first {};
  struct stat second {};
  return ::fstat(one, &first) == 0 && ::fstat(other, &second) == 0 && same_inode(first, second);
}

bool is_one_file(int one, int other) {
  const auto identity = [](int descriptor) {
    struct statx about {};
    ::statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &about);
    return std::tuple(S_ISREG(about.stx_mode), about.stx_dev_major, about.stx_dev_minor, about.stx_ino);
  };
  return std::get<0>(identity(one)) && identity(one) == identity(other);
}

bool same_file(const std::string& one, const std::string& other) {
  struct stat first {};
  struct stat second {};
  return ::stat(one.c_str(), &first) == 0 && ::stat(other.c_str(), &second) == 0 && S_ISREG(first.st_mode) &&
         same_inode(first, second);
}

void silence(int descriptor) {
  Descriptor nothing(::open("/dev/null", O_RDWR));  // NOLINT(android-cloexec-open): it may become the descriptor itself
  if (nothing.get() == descriptor) {
    nothing.release();
  } else {
    ::dup2(nothing.get(), descriptor);
  }
}

void close_descriptors_except(std::vector<int> kept) {
  std::ranges::sort(kept);
  int next = STDERR_FILENO + 1;
  for (const int descriptor : kept) {
    while (next < descriptor) ::close(next++);
    next = std::max(next, descriptor + 1);
  }
  close_between(next);
}

}  // namespace muster::cli
