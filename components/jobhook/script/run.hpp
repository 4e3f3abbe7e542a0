// Runs one script to its end. It blocks, as a hook's start and end may.
#pragma once

#include <muster/environment.hpp>
#include <string>

namespace muster::jobhook_script {

struct Script {
  /// "prolog", "epilog" or "finish script".
  std::string role;
  std::string path;
  std::string directory;
  Environment environment;
  std::string input;
  /// In seconds.
  double timeout = 0;

  /// "the prolog '/etc/prolog'".
  std::string title() const;
};

struct Output {
  std::string out;
  /// The end of the standard error.
  std::string error;
};

/// Throws with the script's own last words unless it exits 0 in time. It kills nothing: Muster ends the processes of a
/// hook's callback that has failed, and lets those of any other run on.
Output run(const Script& script);

}  // namespace muster::jobhook_script
