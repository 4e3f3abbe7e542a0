// A folder for a test's files, which goes with the object.
#pragma once

#include <ftw.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <muster/descriptor.hpp>
#include <string>

#include "test/support/check.hpp"

namespace muster::test {

class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::string& parent = P_tmpdir) : path_(parent + "/muster-test-XXXXXX") {
    CHECK(::mkdtemp(path_.data()) != nullptr);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    const auto remove = [](const char* path, const struct stat*, int, FTW*) { return std::remove(path); };
    ::nftw(path_.c_str(), remove, 8, FTW_DEPTH | FTW_PHYS);
  }

  const std::string& path() const { return path_; }

  /// Makes the folders on the way, and returns the file's path.
  std::string write(const std::string& name, std::string_view bytes, mode_t mode = 0600) const {
    for (auto slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1))
      ::mkdir(concat(path_, '/', name.substr(0, slash)).c_str(), 0700);
    auto file = concat(path_, '/', name);
    const Descriptor out(::open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
    CHECK(::write(out.get(), bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size()));
    return file;
  }

 private:
  std::string path_;
};

}  // namespace muster::test
