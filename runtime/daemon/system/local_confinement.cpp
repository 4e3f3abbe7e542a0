#include "runtime/daemon/system/local_confinement.hpp"

#include <csignal>

#include "framework/os/child_setup.hpp"
#include "framework/os/lineage.hpp"
#include "runtime/daemon/system/memory_poll.hpp"

namespace muster::daemon {

namespace {

using verdict::MemoryKill;

using RankCgroups = std::map<Rank, std::unique_ptr<Cgroup>>;

/// Empties the cgroups, and then calls `then`, which sweeps by the mark of lineage.hpp.
class CgroupSweep final : public Interface {
 public:
  CgroupSweep(Loop& loop, const RankCgroups& cgroups, std::function<Handle()> then)
      : loop_(loop), cgroups_(cgroups), then_(std::move(then)) {
    advance();
  }

 private:
  void advance() {
    const auto populated = std::ranges::count_if(cgroups_, [](const auto& one) { return one.second->kill_members(); });
    const bool goes_on = populated > 0 && loop_.now() < end_;
    step_ = goes_on ? loop_.after(std::chrono::milliseconds(2), [this] { advance(); }) : then_();
  }

  Loop& loop_;
  const RankCgroups& cgroups_;
  std::function<Handle()> then_;
  /// A process that is stuck in the kernel is not waited for beyond this.
  Duration end_ = loop_.now() + std::chrono::seconds(2);
  Handle step_;
};

class LocalConfinement final : public Confinement {
 public:
  /// `parent` is null if the ranks get no cgroups.
  LocalConfinement(Loop& loop, Children& children, OomWatch& oom, const DelegatedCgroup* parent, Options options)
      : loop_(loop), children_(children), oom_(oom), parent_(parent), options_(std::move(options)) {}

  void prepare(Rank rank, Command& command) override {
    has_joined_limit_ = nullptr;
    auto cgroup = parent_ != nullptr ? parent_->add(concat(::getpid(), '.', options_.job, '.', rank)) : nullptr;
    if (!cgroup) return;
    ChildSetup& setup = ChildSetup::amend(command);
    setup.cgroup = cgroup->members_file();
    if (limit() > 0 && cgroup->limit_memory(limit())) has_joined_limit_ = setup.was_applied;
    cgroups_[rank] = std::move(cgroup);
  }

  /// An odls may have started the rank in a way of its own, and so outside its cgroup.
  void started(Rank rank, pid_t pid) override {
    if (has_joined_limit_ && *has_joined_limit_) {
      limited_by_cgroup_.insert(rank);
    } else if (limit() > 0) {
      poll_.watch(rank, pid);
    }
  }

  std::optional<MemoryKill> exited(Rank rank, const Exit& exit) override {
    if (const auto held = poll_.forget(rank)) return MemoryKill{MemoryKill::Kind::over_limit, *held};
    // A shell tells of its child's death in its own status.
    if (verdict::status_of(exit) != status::signalled + SIGKILL) return std::nullopt;
    const auto cgroup = cgroups_.find(rank);
    if (cgroup == cgroups_.end() || cgroup->second->count_of("oom_kill") == 0) {
      // A rank's own cgroup counts every kill of its processes, so a kill that it has not counted hit another process.
      return limited_by_cgroup_.contains(rank) ? std::nullopt : oom_.explain_death();
    }
    // The cgroups above have counted these kills too. Use them up, so that they explain no other rank's death.
    for (auto kills = cgroup->second->count_of("oom_kill"); kills > 0; --kills) oom_.explain_death();
    return MemoryKill{cgroup->second->count_of("oom") > 0 ? MemoryKill::Kind::over_limit : MemoryKill::Kind::in_cgroup};
  }

  std::vector<pid_t> orphans() const override { return children_.orphans_of(options_.job); }

  Handle end_strays(IdSet spared, Callback on_done) override {
    auto by_mark = [this, spared, on_done = std::move(on_done)] {
      return children_.end_strays(options_.job, spared, on_done);
    };
    if (cgroups_.empty() || !spared.empty() || options_.spares_descendants) return by_mark();
    return std::make_unique<CgroupSweep>(loop_, cgroups_, std::move(by_mark));
  }

 private:
  std::uint64_t limit() const { return options_.memory_per_rank; }

  Loop& loop_;
  Children& children_;
  OomWatch& oom_;
  const DelegatedCgroup* parent_;
  Options options_;
  RankCgroups cgroups_;
  IdSet limited_by_cgroup_;
  /// ChildSetup::was_applied of the rank that is being started. Null unless its cgroup has the memory limit.
  std::shared_ptr<bool> has_joined_limit_;
  MemoryPoll poll_{loop_, children_, limit(), options_.warn};
  std::shared_ptr<Interface> watching_ = oom_.keep_watching();
};

}  // namespace

std::unique_ptr<Confinement> LocalConfinements::open(Confinement::Options options) {
  const bool lacks_mark = !options.spares_descendants && !lineage::can_mark();
  const bool wants_cgroups = options.may_use_cgroups && (options.memory_per_rank > 0 || lacks_mark);
  if (wants_cgroups && !cgroup_) cgroup_ = DelegatedCgroup::open();
  const DelegatedCgroup* parent = wants_cgroups ? cgroup_.get() : nullptr;
  if (parent != nullptr && options.memory_per_rank > 0) parent->hand_down_memory();
  // The warning names no host, so that the client shows it once.
  if (parent == nullptr && lacks_mark && !std::exchange(has_warned_, true)) {
    options.warn(
        "what ranks leave running ends only with their daemon, since no cgroup is delegated and the hard "
        "limit of `ulimit -x` is not unlimited");
  }
  return std::make_unique<LocalConfinement>(loop_, children_, oom_, parent, std::move(options));
}

}  // namespace muster::daemon
