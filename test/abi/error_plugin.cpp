// Handles an Error with the inline code of an earlier release's headers, as its plugins do. See error_host.cpp.
#include <muster/error.hpp>

extern "C" __attribute__((visibility("default"))) void copy_error(const muster::Error& given, muster::Error& copy,
                                                                  std::string& seen) {
  try {
    muster::Result<int>(given).value();
  } catch (const muster::Error& thrown) {
    copy = thrown;
  }
  seen = muster::concat(copy.what(), '|', copy.cause(), '|', copy.remedy(), '|', copy.status(), '|',
                        copy.at("plugin").what());
}
