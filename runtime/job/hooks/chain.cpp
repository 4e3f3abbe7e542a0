#include "runtime/job/hooks/chain.hpp"

#include "framework/mca/guard.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::hooks {

namespace {

using NamedHook = mca::Named<mca::JobHook>;

constexpr unsigned on_hosts = job_starting | rank_starting | rank_forked | rank_exited | job_ending;

std::string why_absent(mca::Registry& registry, const std::string& name) {
  for (const mca::Eligibility& eligibility : registry.assess_all(mca::JobHook::framework)) {
    if (eligibility.module->name() != name) continue;
    return concat(eligibility.state == mca::Eligibility::State::excluded ? "is left out: " : "cannot be used: ",
                  eligibility.reason);
  }
  return concat("is not installed on ", registry.services().host_name);
}

}  // namespace

// ---- Choosing

std::vector<std::string> Chain::choose(const protocol::HookPlan& plan) {
  auto first = mca::guard({}, [&] {
    require(plan.required);
    require(job_.registry().parameters().list(parameter::required_hooks));
  });
  const auto& included = job_.registry().all<mca::JobHook>();
  for (const NamedHook& named : included) {
    const auto failure = mca::guard({}, [&] { add_if_willing(*named.component, plan); });
    if (!first) first = failure;
  }
  if (first) throw std::move(*first);
  std::vector<std::string> lacking;
  for (const NamedValue& planned : plan.states) {
    if (std::ranges::count(included, planned.name, &NamedHook::name) == 0) lacking.push_back(planned.name);
  }
  return lacking;
}

void Chain::add_if_willing(const mca::JobHook& component, const protocol::HookPlan& plan) {
  auto hook = std::make_unique<Hook>(job_, component);
  const auto planned = std::ranges::find(plan.states, hook->name(), &NamedValue::name);
  if (planned != plan.states.end()) hook->restore(planned->value);
  if (hook->wants_job()) hooks_.push_back(std::move(hook));
}

void Chain::require(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    if (std::ranges::count(job_.registry().all<mca::JobHook>(), name, &NamedHook::name) > 0) continue;
    throw usage_error(concat("the required jobhook ", in_quotes(name), ' ', why_absent(job_.registry(), name)),
                      concat("no job runs without the hooks of ", parameter::required_hooks.name));
  }
}

protocol::HookPlan Chain::plan() const {
  protocol::HookPlan plan{.required = job_.registry().parameters().list(parameter::required_hooks)};
  for (const auto& hook : hooks_) {
    if (hook->serves(on_hosts)) plan.states.push_back({hook->name(), hook->state()});
    if (hook->needs_coordinator()) plan.coordinated.push_back(hook->name());
  }
  plan.holds_ranks = holds_ranks();
  return plan;
}

bool Chain::holds_ranks() const {
  return serves(job_starting) || needs_coordinator() ||
         !job_.registry().parameters().list(parameter::required_hooks).empty();
}

bool Chain::needs_coordinator() const { return std::ranges::any_of(hooks_, &Hook::needs_coordinator); }

bool Chain::serves(unsigned stages) const {
  return std::ranges::any_of(hooks_, [stages](const auto& hook) { return hook->serves(stages); });
}

std::vector<NamedValue> Chain::reports() const {
  std::vector<NamedValue> reports;
  for (const auto& hook : hooks_) {
    if (!hook->report().empty()) reports.push_back({hook->name(), hook->report()});
  }
  return reports;
}

// ---- On the loop

/// Every hook that wants the job hears of its end, even if one of them refuses the job.
void Chain::submit() {
  auto refusal = mca::guard({}, [this] { choose(); });
  begun_ = hooks_.size();
  if (refusal) throw std::move(*refusal);
  for (const auto& hook : hooks_) hook->call(job_submitted);
}

void Chain::start_rank(const muster_rank_facts& rank, Command& command) {
  ChildSetup& setup = ChildSetup::amend(command);
  for (const auto& hook : hooks_) {
    RankHandle handle = RankHandle::of(*hook, rank, command, &setup);
    hook->call(rank_starting, &handle);
    if (!hook->serves(rank_forked)) continue;
    setup.patience = job_.registry().parameters().duration(parameter::hook_timeout);
    setup.actions.push_back({hook->place(), [&hook = *hook, rank](Command as_started) {
                               RankHandle forked = RankHandle::of(hook, rank, as_started);
                               hook.call(rank_forked, &forked);
                             }});
  }
}

void Chain::rank_has_exited(const muster_rank_facts& rank) {
  std::optional<Error> first;
  for (std::size_t index = hooks_.size(); index-- > 0;) {
    const auto& hook = hooks_[index];
    Command none;
    RankHandle handle = RankHandle::of(*hook, rank, none);
    const auto failure = mca::guard({}, [&] { hook->call(rank_exited, &handle); });
    if (!first) first = failure;
  }
  if (first) throw std::move(*first);
}

// ---- In forked children

void Chain::start(std::function<void(std::optional<Error>)> done) {
  while (begun_ < hooks_.size()) {
    Hook& hook = *hooks_[begun_++];
    if (!hook.serves(job_starting)) continue;
    busy_ = &hook;
    call_ = hook.call_in_child(job_starting, [this, done = std::move(done)](const std::optional<Error>& failure) {
      busy_ = nullptr;
      if (failure) return done(failure);
      start(done);
    });
    return;
  }
  done(std::nullopt);
}

bool Chain::awaits(Stage stage) const {
  return std::ranges::any_of(std::span(hooks_).first(begun_),
                             [stage](const auto& hook) { return hook->serves(stage); });
}

void Chain::end(Stage stage, std::function<void(const Error&)> on_failure, Callback done) {
  while (begun_ > 0) {
    Hook& hook = *hooks_[--begun_];
    if (!hook.serves(stage)) continue;
    busy_ = &hook;
    call_ = hook.call_in_child(stage, [this, stage, on_failure = std::move(on_failure),
                                       done = std::move(done)](const std::optional<Error>& failure) {
      busy_ = nullptr;
      if (failure) on_failure(*failure);
      end(stage, on_failure, done);
    });
    return;
  }
  done();
}

void Chain::cancel() {
  busy_ = nullptr;
  call_.reset();
}

void Chain::abandon() {
  cancel();
  begun_ = 0;
}

}  // namespace muster::hooks
