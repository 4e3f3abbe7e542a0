// How a daemon that a launch agent has started learns who it is.
#include <sys/prctl.h>

#include "framework/os/lineage.hpp"
#include "framework/toolbox/numbers.hpp"
#include "runtime/daemon/system/main.hpp"
#include "runtime/link/switchboard.hpp"
#include "runtime/overlay/briefing_file.hpp"

namespace muster::daemon {

namespace {

/// Throws `if_short` where the bytes end early.
Bytes read_exactly(int descriptor, std::size_t size, const Error& if_short) {
  Bytes bytes(size, '\0');
  for (std::size_t got = 0; got < size;) {
    const auto count = ::read(descriptor, &bytes[got], size - got);
    if (count > 0) {
      got += static_cast<std::size_t>(count);
    } else if (count == 0 || errno != EINTR) {
      throw Error(if_short);
    }
  }
  return bytes;
}

protocol::Briefing briefing_from_input() {
  const Error if_short =
      usage_error("the daemon got no briefing on its standard input",
                  "the launch agent must pass its input on: use no `ssh -n`, and no login script that reads");
  auto briefing = protocol::read_briefing([&](std::size_t size) { return read_exactly(STDIN_FILENO, size, if_short); });
  briefing.contact.push_back(link::tunnel_on(STDIN_FILENO, STDOUT_FILENO));
  return briefing;
}

protocol::Briefing briefing_from_file(const std::string& path) {
  overlay::BriefingFile::limit_wait();
  const Descriptor file = overlay::BriefingFile::open(path);
  const Error if_short = usage_error("the briefing is cut short", "check that path's file server").at(path);
  auto briefing = protocol::read_briefing([&](std::size_t size) { return read_exactly(file.get(), size, if_short); });
  ::alarm(0);
  return briefing;
}

protocol::LaunchReport report_of(const std::string& who, std::uint32_t launch) {
  constexpr std::string_view by_variable = "env:";
  if (who.starts_with(by_variable))
    return {launch, current_environment().get(who.substr(by_variable.size())).value_or("")};
  const auto index = whole_number<std::uint32_t>(who);
  if (!index) {
    throw usage_error("`muster daemon` is started by Muster itself", "to start daemons by hand, use `muster join`");
  }
  return {launch, *index};
}

/// If the launch agent has run this program directly, this makes it as independent as it would be behind ssh. A daemon
/// cleans up after itself, and may outlive its launcher.
void detach_from_agent() {
  setsid();
  prctl(PR_SET_PDEATHSIG, 0);
  lineage::break_away();
}

}  // namespace

int run_launched(const std::string& who, const std::string& file) {
  try {
    auto briefing = file.empty() ? briefing_from_input() : briefing_from_file(file);
    detach_from_agent();
    return run_daemon(
        {mca::Settings::received(briefing.settings, Installation::of_this_program()), std::move(briefing.key),
         std::move(briefing.contact), briefing.launcher, report_of(who, briefing.launch), std::move(briefing.exported)},
        "");
  } catch (const Error& error) {
    return print_failure(error, "");
  }
}

}  // namespace muster::daemon
