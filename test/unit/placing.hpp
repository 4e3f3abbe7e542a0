// A pool for the tests of placement, driven by command lines.
#pragma once

#include <string>
#include <vector>

#include "runtime/head/placement/pool.hpp"
#include "runtime/parsing/request.hpp"
#include "runtime/protocol/client.hpp"
#include "test/support/check.hpp"
#include "test/support/sandbox.hpp"

namespace muster::test::placing_tests {

/// 16 cores of two threads each, in four NUMA nodes.
inline constexpr const char* two_packages = "pack:2 numa:2 l3:1 core:4 pu:2";

/// A file that is gone with the object.
class TextInMemory {
 public:
  explicit TextInMemory(std::string_view text);
  std::string path() const { return concat("/proc/self/fd/", file_.get()); }

 private:
  Descriptor file_;
};

class Placing : public Sandbox {
 public:
  using Sandbox::Sandbox;

  /// The options of `muster run`, without the programs.
  protocol::PlacementRequest request(const std::string& line);
  /// Fills the pool as a head would: this host is node 0, and each host tells only what is needed of it.
  void start(const std::string& line, const std::string& topology = two_packages);
  placement::Pool::Outcome try_place(const std::string& line);
  placement::Placement place(const std::string& line);
  /// Places the job and keeps its slots.
  placement::Placement run(const std::string& line);

  /// Each rank as HOST:PUS, where PUS may be "none", or "*" for the daemon's default. The map is sent through the
  /// codec.
  std::vector<std::string> ranks_of(const placement::Placement& placement) const;
  std::string show(const placement::Placement& placement) const { return join(ranks_of(placement), " "); }
  /// The job's plan, sent through the codec.
  protocol::client::Plan plan(const std::string& line);

  placement::Pool pool;

 private:
  IdSet nodes_;
  std::string topology_;
};

/// Placing::show() for a job on hosts of its own.
std::string placed(const std::string& line, const std::string& topology = two_packages);
/// The same with the hosts alone, run together: "aabb".
std::string hosts_placed(const std::string& line, const std::string& topology = two_packages);
/// The message and remedy with which the job is refused. Checks the status.
std::string refusal_of(const std::string& line, const std::string& topology = two_packages);

}  // namespace muster::test::placing_tests
