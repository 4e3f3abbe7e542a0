// A job, as components see it.
#pragma once

#include <cstdint>
#include <muster/id_set.hpp>
#include <muster/interface.hpp>
#include <optional>
#include <string>

namespace muster {

/// A DVM, which is a head with its daemons, numbers its jobs from 1.
using JobId = std::uint32_t;
using Rank = std::uint32_t;

/// One process among all the jobs of a DVM.
struct RankName {
  JobId job = 0;
  Rank rank = 0;
};

/// A job's hosts are numbered from 0, and so are its programs. Each program's ranks follow those of the program before.
/// None of these facts changes while the job lasts.
class Job : public Interface {
 public:
  virtual JobId id() const = 0;
  /// "INSTANCE@ID", where the instance is random and the same for all jobs of a DVM.
  virtual std::string name() const = 0;
  virtual std::uint32_t size() const = 0;
  /// How many ranks could run at once, this job's included.
  virtual std::uint32_t universe_size() const = 0;
  /// The rank that spawned this job, if one did.
  virtual std::optional<RankName> parent() const = 0;

  virtual std::uint32_t program_count() const = 0;
  virtual std::uint32_t program_of(Rank rank) const = 0;
  virtual IdSet ranks_of_program(std::uint32_t program) const = 0;

  virtual std::uint32_t host_count() const = 0;
  virtual std::string host_name(std::uint32_t host) const = 0;
  /// Which host, and so which daemon, has the rank.
  virtual std::uint32_t host_of(Rank rank) const = 0;
  virtual IdSet ranks_on(std::uint32_t host) const = 0;
  /// This host's number, if the job has ranks here.
  virtual std::optional<std::uint32_t> local_host() const = 0;
};

}  // namespace muster
