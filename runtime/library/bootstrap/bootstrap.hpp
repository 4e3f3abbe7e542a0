// How a rank meets the others: through PMIx, which it shares with any MPI in the process.
#pragma once

#include <map>
#include <muster/environment.hpp>
#include <muster/loop.hpp>

#include "runtime/library/bootstrap/directory.hpp"

namespace muster::library {

class Bootstrap final : public Directory {
 public:
  /// With no launcher it is a world of one, and leaves PMIx alone. Throws under a launcher that offers no PMIx.
  explicit Bootstrap(const Environment& environment);
  ~Bootstrap() override;

  Rank rank() const override { return rank_; }
  std::uint32_t size() const override { return size_; }
  const ModexEntry& modex_of(Rank rank) override;

  /// Returns the job's key, which is rank 0's proposal. This and exchange_modex() each wait for all ranks.
  Bytes agree_on_key(const Bytes& proposal);
  void exchange_modex(ModexEntry own);
  /// Calls back, from the loop, for each rank that the launcher reports as ended. The loop must outlive this object.
  void watch(Loop& loop, std::function<void(Rank)> on_ended);

 private:
  class Client;
  std::unique_ptr<Client> client_;
  Rank rank_ = 0;
  std::uint32_t size_ = 1;
  std::map<Rank, ModexEntry> modex_;
};

}  // namespace muster::library
