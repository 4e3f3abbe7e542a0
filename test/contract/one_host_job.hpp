// A job for a component under test.
#pragma once

#include <muster/pmi_extensions.hpp>

namespace muster::contract {

class OneHostJob final : public Job, public JobDetails {
 public:
  static constexpr std::uint32_t ranks = 16;

  explicit OneHostJob(JobId id = 1) : id_(id) {}

  JobId id() const override { return id_; }
  std::string name() const override { return concat("contract@", id_); }
  std::uint32_t size() const override { return ranks; }
  std::uint32_t universe_size() const override { return ranks; }
  std::optional<RankName> parent() const override { return std::nullopt; }
  std::uint32_t program_count() const override { return 1; }
  std::uint32_t program_of(Rank /*rank*/) const override { return 0; }
  IdSet ranks_of_program(std::uint32_t /*program*/) const override { return IdSet::between(0, ranks); }
  std::uint32_t host_count() const override { return 1; }
  std::string host_name(std::uint32_t /*host*/) const override { return "here"; }
  std::uint32_t host_of(Rank /*rank*/) const override { return 0; }
  IdSet ranks_on(std::uint32_t /*host*/) const override { return IdSet::between(0, ranks); }
  std::optional<std::uint32_t> local_host() const override { return 0; }

  std::uint32_t node_id(std::uint32_t /*host*/) const override { return 0; }
  std::uint32_t first_node_rank(std::uint32_t /*host*/) const override { return 0; }
  JobId first_job() const override { return id(); }
  std::uint32_t rank_offset() const override { return 0; }
  void* find_extension(std::string_view name) override {
    return name == JobDetails::extension_name ? static_cast<JobDetails*>(this) : nullptr;
  }

 private:
  JobId id_;
};

}  // namespace muster::contract
