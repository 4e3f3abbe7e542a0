// Hands an Error with a given kind to the build of error_plugin.cpp that is named, and prints what comes back.
#include <dlfcn.h>

#include <cstdio>
#include <muster/error.hpp>

int main(int /*count*/, char** arguments) {
  using muster::Error;
  void* copy_error = dlsym(dlopen(arguments[1], RTLD_NOW), "copy_error");
  const Error given = Error("gone", "wait", 7).of_kind(Error::Kind::closed_by_peer).at("n1");
  Error copy;
  std::string seen;
  reinterpret_cast<void (*)(const Error&, Error&, std::string&)>(copy_error)(given, copy, seen);
  std::printf("%s, kind %s\n", seen.c_str(), copy.kind() == given.kind() ? "kept" : "lost");
}
