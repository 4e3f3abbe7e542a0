// A job's layout, as components see it.
#pragma once

#include <muster/pmi_extensions.hpp>

#include "runtime/protocol/jobs.hpp"

namespace muster {

class JobView final : public Job, public JobDetails {
 public:
  /// Throws if the layout contradicts itself.
  JobView(protocol::JobLayout layout, std::string instance, protocol::DaemonId viewer);

  const protocol::JobLayout& layout() const { return layout_; }
  protocol::DaemonId daemon_of(Rank rank) const { return layout_.daemons[host_of(rank)]; }

  JobId id() const override { return layout_.job; }
  std::string name() const override { return concat(instance_, '@', layout_.job); }
  std::uint32_t size() const override { return layout_.map.size(); }
  std::uint32_t universe_size() const override { return layout_.universe_size; }
  std::optional<RankName> parent() const override { return layout_.parent; }

  std::uint32_t program_count() const override { return static_cast<std::uint32_t>(layout_.program_sizes.size()); }
  std::uint32_t program_of(Rank rank) const override;
  IdSet ranks_of_program(std::uint32_t program) const override;

  std::uint32_t host_count() const override { return layout_.map.host_count(); }
  std::string host_name(std::uint32_t host) const override { return layout_.hosts[host]; }
  std::uint32_t host_of(Rank rank) const override { return layout_.map.host_of(rank); }
  IdSet ranks_on(std::uint32_t host) const override { return layout_.map.ranks_on(host); }
  std::optional<std::uint32_t> local_host() const override { return local_host_; }

  std::uint32_t node_id(std::uint32_t host) const override { return layout_.daemons[host]; }
  std::uint32_t first_node_rank(std::uint32_t host) const override;
  JobId first_job() const override { return layout_.first_job; }
  std::uint32_t rank_offset() const override { return layout_.rank_offset; }
  void* find_extension(std::string_view name) override {
    return name == JobDetails::extension_name ? static_cast<JobDetails*>(this) : nullptr;
  }

 private:
  protocol::JobLayout layout_;
  std::string instance_;
  std::optional<std::uint32_t> local_host_;
  /// For each program, the rank after its last.
  std::vector<Rank> program_ends_;
};

}  // namespace muster
