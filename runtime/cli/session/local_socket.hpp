// Unix sockets between one user's processes.
#pragma once

#include <muster/descriptor.hpp>
#include <string>
#include <vector>

namespace muster::cli {

/// A name that starts with a zero byte is abstract: it leaves no file. The listener does not block.
Descriptor listen_locally(const std::string& name, int type);
/// Empty, with errno set, if nobody listens or the listener belongs to another user.
Descriptor connect_locally(const std::string& name, int type);
/// Empty, with errno set, if nobody has called or the caller is another user.
Descriptor accept_own_user(const Descriptor& listener);
/// The process at the other end of a socket from connect_locally(), or 0.
pid_t listening_process(const Descriptor& socket);

struct OwnListener {
  std::string address;
  pid_t process = 0;
  /// The dot-separated parts of the socket's name that follow the prefix.
  std::vector<std::string> parts;
};
/// This user's abstract sockets whose names have that prefix, and so many further parts.
std::vector<OwnListener> own_listeners(const std::string& prefix, std::size_t parts);

}  // namespace muster::cli
