#include "framework/os/mounts.hpp"

#include <mntent.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <memory>

namespace muster {

namespace {

namespace fs = std::filesystem;

constexpr auto local_types = std::to_array<std::string_view>(
    {"tmpfs", "devtmpfs", "ramfs", "ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "overlay"});
constexpr int most_symbolic_links = 40;

/// For each mount point, whether what is mounted there last is local.
std::map<std::string, bool> read_mounts() {
  std::map<std::string, bool> mounts;
  const std::unique_ptr<FILE, int (*)(FILE*)> table(::setmntent("/proc/self/mounts", "re"), ::endmntent);
  std::array<char, 4096> line;  // NOLINT(*-member-init): filled by getmntent_r
  for (mntent entry{}; table && ::getmntent_r(table.get(), &entry, line.data(), line.size()) != nullptr;)
    mounts[entry.mnt_dir] = std::ranges::count(local_types, std::string_view(entry.mnt_type)) > 0;
  return mounts;
}

/// Follows the path from `here`, and looks at each name only once its folder is known to be local.
bool walk(const std::map<std::string, bool>& mounts, fs::path& here, const fs::path& path, int& links) {
  if (path.is_absolute()) here = "/";
  for (const fs::path& name : path.relative_path()) {
    if (name.empty() || name == ".") continue;
    here = name == ".." ? here.parent_path() : here / name;
    if (const auto mount = mounts.find(here); mount != mounts.end() && !mount->second) return false;
    std::error_code no_link;
    const fs::path target = fs::read_symlink(here, no_link);
    if (no_link) continue;
    here = here.parent_path();
    if (++links > most_symbolic_links || !walk(mounts, here, target, links)) return false;
  }
  return true;
}

}  // namespace

bool is_local_path(const std::string& path) {
  static const auto mounts = read_mounts();
  fs::path here;
  int links = 0;
  return walk(mounts, here, path, links);
}

}  // namespace muster
