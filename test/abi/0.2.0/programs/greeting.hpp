// A third party's framework. english.cpp and german.cpp are its components; welcome.cpp, a plugin, and hello.cpp, an
// application, use it.
#pragma once

#include <muster/framework.hpp>

class Greeting : public muster::Component {
 public:
  static constexpr const char* framework = "greeting";
  static constexpr std::uint32_t framework_version = 1;

  virtual std::string greet(unsigned rank) = 0;
};

MUSTER_FRAMEWORK(greeting, "words a greeting");
