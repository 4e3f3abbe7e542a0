// Input for another program. Unlike a pipe it never makes the writer wait, and the program need not read it.
#pragma once

#include <sys/mman.h>

#include <muster/bytes.hpp>
#include <muster/descriptor.hpp>
#include <string_view>

namespace muster {

/// An unnamed file that holds these bytes, and closes on exec. `failure` begins the Error that a failure throws.
inline Descriptor memory_file(BytesView bytes, std::string_view failure) {
  Descriptor file(::memfd_create("muster", MFD_CLOEXEC));
  if (!file || ::pwrite(file.get(), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) throw os_error(failure);
  return file;
}

}  // namespace muster
