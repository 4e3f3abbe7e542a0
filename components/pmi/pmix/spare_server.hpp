// Keeps one PMIx server started for the next job, since loading libpmix is most of what a daemon adds to a short job.
//
// A spare has served no job, and serves only one. It is kept only on a daemon that has served two jobs, so a single
// job never pays for one, and only for a minute, so an idle DVM has none.
#pragma once

#include "messages.hpp"
#include "server_child.hpp"

namespace muster::pmix {

class SpareServer {
 public:
  explicit SpareServer(Context& context) : context_(context) {}

  /// The spare if it was started with these options, and otherwise a new server. Throws if there can be none.
  std::unique_ptr<ServerChild> server_for(const to_server::LibraryOptions& options);
  /// A job has ended whose server had these options, and whose clients all came through the relay.
  void expect_more(const to_server::LibraryOptions& options);

 private:
  void start();
  void drop();

  Context& context_;
  bool has_served_ = false;
  to_server::LibraryOptions options_;
  std::unique_ptr<ServerChild> child_;
  /// Starts the spare, and later drops it.
  Handle timer_;
};

}  // namespace muster::pmix
