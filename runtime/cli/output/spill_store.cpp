#include "runtime/cli/output/spill_store.hpp"

#include <filesystem>
#include <muster/error.hpp>

namespace muster::cli {

namespace {

constexpr std::uint64_t most_in_memory = std::uint64_t{256} << 10;

Error cannot_keep() {
  return Error(os_error("cannot keep a job's output until it ends").cause(), "set TMPDIR to a folder with room");
}

Descriptor nameless_file() {
  std::error_code ignored;
  std::string name = std::filesystem::temp_directory_path(ignored) / "muster-held-XXXXXX";
  Descriptor file(::mkostemp(name.data(), O_CLOEXEC));
  if (!file) throw cannot_keep();
  ::unlink(name.c_str());
  return file;
}

}  // namespace

std::uint64_t SpillStore::reserve(std::uint64_t size) {
  if (end_ + size <= most_in_memory) memory_.resize(end_ + size);
  return std::exchange(end_, end_ + size);
}

void SpillStore::write(std::uint64_t address, BytesView bytes) {
  if (address < memory_.size()) {
    memory_.replace(address, bytes.size(), bytes);
    return;
  }
  if (!file_) file_ = nameless_file();
  while (!bytes.empty()) {
    const ssize_t size = ::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address));
    if (size < 0) throw cannot_keep();
    bytes.remove_prefix(size);
    address += size;
  }
}

Bytes SpillStore::read(std::uint64_t address, std::size_t size) const {
  if (address < memory_.size()) return memory_.substr(address, size);
  Bytes bytes(size, '\0');
  if (::pread(file_.get(), bytes.data(), size, static_cast<off_t>(address)) != std::ssize(bytes))
    throw os_error("cannot read a job's output back");
  return bytes;
}

}  // namespace muster::cli
