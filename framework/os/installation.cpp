#include "framework/os/installation.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <muster/error.hpp>

#include "framework/os/layout.hpp"

namespace muster {

namespace {

std::string without_links(const char* path) {
  std::array<char, PATH_MAX> resolved{};
  if (path == nullptr || ::realpath(path, resolved.data()) == nullptr)
    throw os_error("cannot find where Muster is installed");
  return resolved.data();
}

std::string running_program() {
  std::array<char, PATH_MAX> path{};
  if (::readlink("/proc/self/exe", path.data(), path.size() - 1) > 0) return path.data();
  return without_links(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
}

/// `folder` has no symbolic links in it, so each ".." simply drops its last part.
std::string reached_from(std::string folder, std::string_view way) {
  if (way.starts_with('/')) return std::string(way);
  for (; way == ".." || way.starts_with("../"); way.remove_prefix(way == ".." ? 2 : 3)) folder = folder_of(folder);
  return way.empty() || way == "." ? folder : concat(folder, '/', way);
}

Installation installed_around(const std::string& file, const layout::Folders& ways) {
  const std::string folder = folder_of(file);
  return {.program = reached_from(folder, ways.programs) + "/muster",
          .components = reached_from(folder, ways.components),
          .configuration = reached_from(folder, ways.configuration),
          .data = reached_from(folder, ways.data)};
}

}  // namespace

Installation Installation::of_this_program() {
  const std::string program = running_program();
  Installation installation = installed_around(program, layout::from_programs);
  installation.program = program;
  return installation;
}

Installation Installation::of_this_library() {
  Dl_info library{};
  dladdr(&layout::from_libraries, &library);
  return installed_around(without_links(library.dli_fname), layout::from_libraries);
}

std::string folder_of(const std::string& path) {
  const auto slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

const char* version() { return layout::release; }

}  // namespace muster
