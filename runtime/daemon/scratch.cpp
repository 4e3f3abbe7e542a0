#include "runtime/daemon/scratch.hpp"

#include <ftw.h>
#include <glob.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <muster/error.hpp>
#include <span>

#include "framework/os/mounts.hpp"

namespace muster::daemon {

namespace {

/// A longer base folder leaves no room for the names of the sockets that MPI libraries make there.
constexpr std::size_t longest_base = 200;

constexpr const char* default_base = "/tmp";

bool is_writable(const std::string& folder) { return access(concat(folder, "/.").c_str(), W_OK | X_OK) == 0; }

std::string writable_or_default(const std::string& folder) { return is_writable(folder) ? folder : default_base; }

/// The daemon and its pmi components work in these folders from the loop, so a file server is the last resort.
std::string base_for(const std::string& named) {
  const bool fits = named.starts_with('/') && named.size() <= longest_base;
  if (!fits || named == default_base) return default_base;
  return is_local_path(named) || !is_writable(default_base) ? writable_or_default(named) : default_base;
}

void create_folder(const std::string& path) {
  if (mkdir(path.c_str(), S_IRWXU) == 0) return;
  if (errno == ENOENT) {
    create_folder(path.substr(0, path.rfind('/')));
    if (mkdir(path.c_str(), S_IRWXU) == 0) return;
  }
  const int error = errno;
  struct stat found {};
  if (error == EEXIST && lstat(path.c_str(), &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid())
    return;
  throw Error(os_error(concat("cannot create ", path), error).cause(),
              "set TMPDIR to a folder with free space on this host's own disk");
}

/// A link named *.remove stands for files in /dev/shm. The link is on disk, so the keeper finds it even if the daemon
/// has died.
void remove_marked(const char* marker) {
  std::array<char, PATH_MAX> pattern{};
  glob_t files{};
  if (readlink(marker, pattern.data(), pattern.size() - 1) <= 0) return;
  if (!std::string_view(pattern.data()).starts_with("/dev/shm/")) return;
  if (glob(pattern.data(), GLOB_NOSORT, nullptr, &files) != 0) return;
  for (const char* file : std::span(files.gl_pathv, files.gl_pathc)) unlink(file);
  globfree(&files);
}

bool is_there(const std::string& path) { return !path.empty() && access(path.c_str(), F_OK) == 0; }

void remove_folder(const std::string& path) {
  auto remove_entry = [](const char* entry, const struct stat* /*status*/, int /*kind*/, FTW* /*position*/) {
    if (std::string_view(entry).ends_with(".remove")) remove_marked(entry);
    (void)std::remove(entry);
    return 0;
  };
  // Returns 1 for a folder that could not be listed, since the walk must then begin again.
  auto unlock = [](const char* entry, const struct stat* status, int kind, FTW* /*position*/) {
    if ((kind != FTW_D && kind != FTW_DNR) || (status->st_mode & S_IRWXU) == S_IRWXU) return 0;
    return chmod(entry, S_IRWXU) == 0 && kind == FTW_DNR ? 1 : 0;
  };
  constexpr int open_folders = 16;
  constexpr int walk = FTW_PHYS | FTW_MOUNT;
  if (!is_there(path)) return;
  nftw(path.c_str(), remove_entry, open_folders, walk | FTW_DEPTH);
  if (!is_there(path)) return;
  // A job has left folders that are read-only.
  for (int is_cut_short = 1; is_cut_short == 1;) is_cut_short = nftw(path.c_str(), unlock, open_folders, walk);
  nftw(path.c_str(), remove_entry, open_folders, walk | FTW_DEPTH);
}

}  // namespace

Scratch Scratch::choose(const Environment& environment) {
  std::uint64_t number = 0;
  if (getentropy(&number, sizeof number) != 0) throw os_error("cannot get random bytes");
  const auto name = concat("/muster-", number);
  return {base_for(environment.get("TMPDIR").value_or("")) + name, writable_or_default("/dev/shm") + name};
}

Scratch Scratch::inside(const std::string& name) const {
  return {concat(files, '/', name), concat(shared_memory, '/', name)};
}

void Scratch::create() const {
  create_folder(files);
  create_folder(shared_memory);
}

bool Scratch::exists() const { return is_there(files); }

void Scratch::remove() const {
  remove_folder(files);
  remove_folder(shared_memory);
}

}  // namespace muster::daemon
