#include "runtime/daemon/system/system.hpp"

#include <malloc.h>
#include <sys/prctl.h>

#include <csignal>

#include "framework/os/child_start.hpp"
#include "framework/os/children.hpp"
#include "framework/os/lineage.hpp"
#include "framework/os/memory.hpp"
#include "framework/os/proc.hpp"
#include "runtime/daemon/system/local_confinement.hpp"
#include "runtime/daemon/system/pipe_streams.hpp"

namespace muster::daemon {

namespace {

/// Blocks of output come and go by the thousand. Left alone, malloc would get fresh pages from the kernel for each.
void keep_freed_blocks() {
  constexpr int mebibyte = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, 2 * mebibyte);
  mallopt(M_TRIM_THRESHOLD, 4 * mebibyte);
}

class RealMachine final : public Machine {
 public:
  RealMachine(mca::Registry& registry, Children& children, Scratch scratch)
      : loop_(registry.services().loop),
        children_(children),
        hardware_(local_hardware(registry)),
        sampler_(stacks::local_sampler(registry)),
        scratch_(std::move(scratch)),
        descriptor_limit_(children.raise_descriptor_limit()) {}

  ~RealMachine() override {
    lineage::end_descendants();
    scratch_.remove();
  }

  Hardware& hardware() override { return *hardware_; }
  pid_t pid() const override { return getpid(); }
  std::uint64_t descriptor_limit() const override { return descriptor_limit_; }
  const Scratch& scratch() const override { return scratch_; }

  Handle offload(const BlockingWork& work, std::function<void(Result<Bytes>)> done) override {
    children_.await_overlapped();
    return muster::offload(loop_, children_, work, std::move(done));
  }

  std::string awaited_by_agent() const override { return children_.awaited_by_agent(); }

  void check_directory(const std::string& path) const override {
    if (access(concat(path, "/.").c_str(), X_OK) != 0) throw directory_error(path, errno);
  }

  ReservedPort reserve_port(std::uint32_t random) override { return muster::reserve_port(random); }
  std::vector<std::string> outward_addresses() const override { return muster::outward_addresses(); }
  Handle answer_trials(std::uint16_t port) override { return muster::answer_trials(loop_, port); }
  IdSet answering_among(const std::vector<std::string>& candidates, std::uint16_t port) const override {
    return muster::answering_among(candidates, port);
  }

  std::unique_ptr<RankStreams> open_streams(RankStreams::Options options, RankStreams::Handlers handlers) override {
    return open_pipe_streams(loop_, options, std::move(handlers));
  }

  bool any_group_lives(const IdSet& process_groups) const override {
    for (const auto group : process_groups) {
      if (kill(-static_cast<pid_t>(group), 0) == 0) return true;
    }
    return false;
  }

  std::unique_ptr<Confinement> confine(Confinement::Options options) override {
    return confinements_.open(std::move(options));
  }
  stacks::Sampler& sampler() override { return *sampler_; }

  std::uint64_t usable_memory() const override { return muster::usable_memory(); }
  Handle expose_new_children() override { return exposure_.of_new_children(); }
  void expose_child(pid_t child) override { exposure_.expose(child); }
  std::string place_of_core(const CrashedProcess& process) const override { return muster::place_of_core(process); }
  Usage usage_of_tree(pid_t process) const override { return proc::usage_of_tree(process); }
  std::string executable_of(pid_t process) const override { return proc::executable_of(process); }

 private:
  Loop& loop_;
  Children& children_;
  std::unique_ptr<Hardware> hardware_;
  std::unique_ptr<stacks::Sampler> sampler_;
  LocalConfinements confinements_{loop_, children_};
  OomExposure exposure_;
  Scratch scratch_;
  std::uint64_t descriptor_limit_;
};

}  // namespace

struct System::Parts {
  Parts(mca::Settings settings, mca::SearchPolicy search)
      : catalog(Installation::of_this_program(), settings, services.environment, search),
        registry(services, catalog, std::move(settings)) {}

  EventLoop loop;
  Children children{loop};
  mca::Services services{loop, children, print_to_error, random_bytes, own_host_name(), current_environment()};
  /// Destroyed after the components, since it kills all descendants, their helper processes too.
  std::unique_ptr<Machine> machine;
  mca::Catalog catalog;
  mca::Registry registry;
};

System::System(mca::Settings settings, mca::SearchPolicy search)
    : parts_(std::make_unique<Parts>(std::move(settings), search)) {}
System::~System() = default;

EventLoop& System::loop() { return parts_->loop; }
mca::Registry& System::registry() { return parts_->registry; }

Machine& System::become_daemon(const Scratch& scratch) {
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  (void)std::signal(SIGPIPE, SIG_IGN);
  keep_freed_blocks();
  parts_->machine = std::make_unique<RealMachine>(parts_->registry, parts_->children, scratch);
  parts_->catalog.load_unproven();
  return *parts_->machine;
}

}  // namespace muster::daemon
