// What the relay does with a rank's fence, connect or group operation: it holds the request, as local_fences.hpp
// describes.
#pragma once

#include "client.hpp"
#include "local_fences.hpp"

namespace muster::pmix {

class RelayedFences {
 public:
  /// `on_new_data` is called when libpmix may have stored new modex data, before any rank can know of it.
  RelayedFences(const Job& job, LocalFences& fences, ServerProcess& server, Callback on_new_data)
      : name_(job.name()), id_(job.id()), fences_(fences), server_(server), on_new_data_(std::move(on_new_data)) {}

  void enter(Client& client, Tag tag, const PmixRequest& request, const Buffer& body);
  void pass_all_on() { fences_.pass_all_on(id_); }

 private:
  class HeldRequest;
  using Members = std::shared_ptr<const std::vector<Proc>>;

  struct Group {
    Members members;
    /// The local ranks that have yet to destruct the group.
    IdSet users;
  };

  Members members_for(const PmixRequest& request, Rank rank);
  std::optional<std::vector<Participants>> participants_in(const std::vector<Proc>& procs) const;

  std::string name_;
  JobId id_;
  LocalFences& fences_;
  ServerProcess& server_;
  Callback on_new_data_;
  std::map<std::string, Group> groups_;
};

}  // namespace muster::pmix
