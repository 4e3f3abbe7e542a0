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
  } catch (const std::bad_alloc&) {
    return failure_of(culprit, std::generic_category().message(ENOMEM));
  } catch (const std::exception& thrown) {
    return failure_of(culprit, thrown.what());
  } catch (...) {
    return failure_of(culprit, "it threw something that is no exception");
  }
}

}  // namespace

Error current_error(Culprit culprit) { return with_limit_named(unwrap_current(culprit)); }

}  // namespace muster::mca
