#include "framework/os/closing.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <charconv>
#include <string_view>

#include "framework/os/raw_syscall.hpp"

namespace muster {

namespace {

/// Older headers lack SYS_close_range, though the kernel that runs the program may have it.
constexpr long close_range_call = 436;

}  // namespace

void close_between(int first, int last) {
  if (first > last || raw_syscall(close_range_call, first, last) == 0) return;
  // Before Linux 5.9. The limit may be a billion, so close only those that are open.
  raw_syscall(SYS_close, first);  // makes room for the folder, should the table be full
  const long folder = raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 4096> block{};
  for (long size = 0; (size = raw_syscall(SYS_getdents64, folder, block.data(), block.size())) > 0;) {
    for (const char* next = block.data(); next < block.data() + size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(next);
      const std::string_view name = entry->d_name;
      int descriptor = -1;
      std::from_chars(name.begin(), name.end(), descriptor);
      if (descriptor >= first && descriptor <= last && descriptor != folder) raw_syscall(SYS_close, descriptor);
      next += entry->d_reclen;
    }
  }
  raw_syscall(SYS_close, folder);
}

}  // namespace muster
