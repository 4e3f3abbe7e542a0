#include "framework/mca/guard.hpp"

#include "framework/os/system_errors.hpp"

namespace muster::mca {

namespace {

Error failure_of(Culprit culprit, std::string_view words) {
  if (culprit.framework.empty()) return Error(concat("Muster failed: ", words));
  return Error(concat("the ", culprit.framework, " component ", culprit.name, culprit.name.empty() ? "" : " ",
                      "failed: ", words),
               concat("mend it, or choose another; `muster info --param ", culprit.framework, " all` lists them"));
}

Error unwrap_current(Culprit culprit) {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (...) {
    return failure_of(culprit, current_exception_text());
  }
}

}  // namespace

Escape::Escape(Culprit culprit) : Error(with_limit_named(failure_of(culprit, current_exception_text()))) {}

std::string current_exception_text() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return std::generic_category().message(ENOMEM);
  } catch (const std::exception& thrown) {
    return thrown.what();
  } catch (const char* text) {
    return text != nullptr ? text : "";
  } catch (const std::string& text) {
    return text;
  } catch (...) {
    return "it threw something that is no exception";
  }
}

Error current_error(Culprit culprit) { return with_limit_named(unwrap_current(culprit)); }

}  // namespace muster::mca
