// This server's ranks as libpmix has them: whether they are connected, and what they have committed.
#pragma once

#include <condition_variable>
#include <mutex>

#include "components/pmi/pmix/messages.hpp"

namespace muster::pmix {

/// note() is called on libpmix's thread, and all else on the main thread.
class Clients {
 public:
  /// With this argument alone, the server program connects as the rank that its variables name, and leaves.
  static constexpr std::string_view stand_in_option = "--stand-in";
  [[noreturn]] static void be_stand_in();

  static Clients& instance();
  void watch_for_drops();
  void note(to_daemon::ClientNews news);

  /// What PMIx_server_setup_fork gives.
  static Environment environment_of(Rank rank);
  to_server::Modex modex_of(Rank rank, const std::string& key);
  /// Returns whether libpmix has forgotten the rank for good.
  bool depart(const to_server::Depart& order);

 private:
  struct Record {
    unsigned connections = 0;
    bool was_dropped = false;
    bool is_stood_in_for = false;
    /// A direct modex request for this rank is open in libpmix, which answers it once the rank has committed.
    bool is_asked = false;
    std::optional<Bytes> data;
    bool has_departed = false;
  };

  std::optional<Bytes> data_of(Rank rank);
  static void stand_in_for(const to_server::Depart& order);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Rank, Record> records_;
  /// The rank whose data the main thread is waiting for.
  std::optional<Rank> awaited_;
};

}  // namespace muster::pmix
