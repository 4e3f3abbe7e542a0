// A job's output under --group or --fold-output. The loop only hands it on: it is kept and read on the writer's thread.
#pragma once

#include <array>
#include <memory>

#include "runtime/cli/output/screen.hpp"
#include "runtime/protocol/client.hpp"

namespace muster::cli {

class HeldJob {
 public:
  HeldJob(Screen& screen, const protocol::client::Started& job, bool folds);

  void add(const protocol::Output& from, Buffer bytes);
  /// Prints all that was held.
  void end();

 private:
  struct Kept;

  Screen& screen_;
  std::shared_ptr<Kept> kept_;
};

}  // namespace muster::cli
