// The calls of <muster/jobhook.h>. None throws or returns a null that the header does not announce: a mistake fails the
// job once the callback has returned.
#include <cmath>

#include "framework/mca/frameworks.hpp"
#include "framework/mca/guard.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/job/hooks/hook.hpp"
#include "runtime/job/rank_environment.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::hooks {

namespace {

constexpr unsigned any_stage = ~0U;
constexpr std::size_t longest_report = std::size_t{16} << 10;
constexpr std::size_t longest_line = 4096;
constexpr std::size_t most_lines_from_child = 1000;
constexpr double longest_time_limit = 1e9;

std::string_view text_of(const char* text) {
  if (text == nullptr) throw Error("it has passed a null in place of a text");
  return text;
}

std::string cut_short(std::string_view text) {
  return text.size() > longest_line ? concat(text.substr(0, longest_line), "...") : std::string(text);
}

const char* const* listed(const std::vector<std::string>& words, std::vector<const char*>& list) {
  list.clear();
  for (const std::string& word : words) list.push_back(word.c_str());
  list.push_back(nullptr);
  return list.data();
}

CommandHandle& command_of(muster_command* handle) { return static_cast<CommandHandle&>(*handle); }
/// The stages in which the command may change. A program may not change once ranks start, since some have copied it by
/// then.
unsigned stages_that_may_change(muster_command* handle) {
  return command_of(handle).combined ? job_submitted | job_starting : rank_starting;
}
RankHandle& rank_of(muster_rank* handle) { return static_cast<RankHandle&>(*handle); }

}  // namespace

struct Calls {
  static Hook& hook_of(muster_job* job) { return static_cast<Hook&>(*job); }
  static Hook& hook_of(muster_rank* rank) { return rank_of(rank).hook; }
  static Hook& hook_of(muster_command* command) { return command_of(command).hook; }

  /// Runs the action if the call is allowed in the current stage. Otherwise, or if the action throws, the callback
  /// fails.
  template <class Action>
  static void serve(auto* handle, const char* call, unsigned stages, Action action) {
    Hook& hook = hook_of(handle);
    const auto failure = mca::guard({}, [&] {
      if ((stages & hook.invocation_->stage) == 0)
        throw Error(concat("it has called muster_", call, " in ", name_of(hook.invocation_->stage)),
                    "<muster/jobhook.h> says where each call belongs");
      action(hook);
    });
    if (failure && !hook.invocation_->failure) hook.invocation_->failure = failure;
  }

  /// Keeps the text until the callback has returned.
  static const char* kept(Hook& hook, std::string text) {
    return hook.invocation_->texts.emplace_back(std::move(text)).c_str();
  }

  static const Parameter& declared(const Hook& hook, const char* name) {
    for (const Parameter& parameter : hook.component_.descriptor.parameters) {
      if (text_of(name) == parameter.name) return parameter;
    }
    throw Error(concat("it has asked for the parameter ", in_quotes(text_of(name)), ", which it does not declare"));
  }

  // ---- A job

  static const muster_job_facts* job_facts(muster_job* job) {
    Hook& hook = hook_of(job);
    if (hook.invocation_->facts) return &*hook.invocation_->facts;
    muster_job_facts& facts = hook.invocation_->facts.emplace(muster_job_facts{});
    serve(job, "job_about", any_stage, [&](Hook& /*same*/) {
      facts = hook.job_.facts();
      facts.callback_timeout =
          std::chrono::duration<double>(hook.job_.registry().parameters().duration(parameter::hook_timeout)).count();
    });
    for (const char** text : {&facts.name, &facts.host, &facts.place, &facts.cause, &facts.remedy, &facts.gpu_vendor}) {
      if (*text == nullptr) *text = "";
    }
    return &facts;
  }

  static void* job_state(muster_job* job) { return hook_of(job).state_.data(); }

  static const char* job_parameter(muster_job* job, const char* name) {
    const char* value = "";
    serve(job, "job_parameter", any_stage,
          [&](Hook& hook) { value = kept(hook, hook.component_.values.string(declared(hook, name))); });
    return value;
  }

  static std::int64_t job_number(muster_job* job, const char* name) {
    std::int64_t number = 0;
    serve(job, "job_number", any_stage, [&](Hook& hook) {
      const Parameter& parameter = declared(hook, name);
      const Parameters& values = hook.component_.values;
      if (parameter.type > Parameter::Type::boolean) throw Error(concat("its parameter ", name, " is no number"));
      number = parameter.type == Parameter::Type::boolean ? values.boolean(parameter) : values.integer(parameter);
    });
    return number;
  }

  static muster_command* job_program(muster_job* job, std::uint32_t index) {
    Hook& hook = hook_of(job);
    if (index >= hook.job_.programs().size()) return nullptr;
    protocol::Program& program = hook.job_.programs()[index];
    const auto [entry, is_new] = hook.invocation_->programs.try_emplace(
        index, CommandHandle{{}, hook, program.arguments, program.directory, program.variables});
    if (is_new) apply_variables(entry->second.combined.emplace(hook.job_.environment()), program.variables);
    return &entry->second;
  }

  static void job_log(muster_job* job, int level, const char* text) {
    serve(job, "job_log", any_stage, [&](Hook& hook) {
      if (!hook.job_.registry().log(mca::JobHook::framework).shows(level)) return;
      const auto line = concat("muster: [", hook.job_.facts().host, ' ', hook.name(), "] ", cut_short(text_of(text)));
      if (!hook.invocation_->is_in_child) return hook.job_.print(line);
      std::vector<std::string>& lines = hook.invocation_->lines;
      if (lines.size() <= most_lines_from_child)
        lines.push_back(lines.size() < most_lines_from_child ? line
                                                             : "muster: further lines of that hook were dropped");
    });
  }

  template <int ExitStatus>
  static void job_fail(muster_job* job, const char* cause, const char* remedy) {
    serve(job, "job_fail", any_stage, [&](Hook& hook) {
      // A refusal promises that nothing has run.
      const bool is_too_late = (hook.invocation_->stage & (rank_exited | job_ending | job_finished)) != 0;
      throw Error(cut_short(text_of(cause)), remedy != nullptr ? cut_short(remedy) : "",
                  is_too_late ? status::failure : ExitStatus);
    });
  }

  static void job_skip(muster_job* job, muster_callback callback) {
    serve(job, "job_skip", wants, [&](Hook& hook) { hook.skipped_ |= callback; });
  }

  static const muster_submitter_facts* job_submitter(muster_job* job) {
    muster_submitter_facts& facts = hook_of(job).invocation_->submitter;
    serve(job, "job_submitter", job_submitted, [&](Hook& hook) { facts = hook.job_.submitter(); });
    return &facts;
  }

  static void job_set_time_limit(muster_job* job, double seconds) {
    serve(job, "job_set_time_limit", job_submitted, [&](Hook& hook) {
      if (std::isnan(seconds) || seconds < 0 || seconds > longest_time_limit)
        throw Error("it has set a time limit that is out of range");
      hook.job_.set_time_limit(std::chrono::ceil<Duration>(std::chrono::duration<double>(seconds)));
      if (hook.invocation_->facts) hook.invocation_->facts->time_limit = hook.job_.facts().time_limit;
    });
  }

  static const muster_host_facts* job_host(muster_job* job, std::uint32_t index) {
    const muster_host_facts* facts = nullptr;
    serve(job, "job_host", any_stage, [&](Hook& hook) {
      if (index >= job_facts(job)->host_count) return;
      auto [name, local_size, report] = hook.job_.host(index, hook.name());
      hook.invocation_->hosts.push_back({kept(hook, std::move(name)), local_size, kept(hook, std::move(report))});
      facts = &hook.invocation_->hosts.back();
    });
    return facts;
  }

  static const char* job_directory(muster_job* job) {
    // Not an empty text: a hook that goes on to use the path must not reach the root folder.
    const char* path = "/dev/null";
    serve(job, "job_directory", job_starting | job_ending,
          [&](Hook& hook) { path = kept(hook, hook.job_.make_directory(hook.name())); });
    return path;
  }

  static void job_report(muster_job* job, const char* text) {
    serve(job, "job_report", job_starting | rank_exited | job_ending, [&](Hook& hook) {
      if (text_of(text).size() > longest_report) throw Error(concat("its report has over ", longest_report, " bytes"));
      hook.report_ = text;
    });
  }

  static int job_gives(muster_job* job, const char* name) {
    bool is_given = false;
    serve(job, "job_gives", any_stage, [&](Hook& hook) {
      const auto has_it = [name](const protocol::Program& one) { return one.variables.get(text_of(name)).has_value(); };
      is_given = hook.job_.variables().get(text_of(name)) || std::ranges::any_of(hook.job_.programs(), has_it);
    });
    return is_given ? 1 : 0;
  }

  static void job_need_coordinator(muster_job* job) {
    serve(job, "job_need_coordinator", job_submitted, [](Hook& hook) { hook.needs_coordinator_ = true; });
  }

  static const muster_coordinator_facts* job_coordinator(muster_job* job) {
    serve(job, "job_coordinator", rank_starting, [](Hook& hook) {
      const auto found = hook.job_.coordinator(hook.name());
      if (!found) throw Error("it has no coordinator", "the head must have the hook too, and rank 0's host must be up");
      hook.invocation_->coordinator = *found;
    });
    return &hook_of(job).invocation_->coordinator;
  }

  static const muster_rank_facts* job_local_rank(muster_job* job, std::uint32_t index) {
    const muster_rank_facts* facts = nullptr;
    serve(job, "job_local_rank", rank_starting, [&](Hook& hook) {
      if (index < job_facts(job)->local_size)
        facts = &hook.invocation_->ranks.emplace_back(hook.job_.local_rank(index));
    });
    return facts;
  }

  // ---- A rank

  static const muster_rank_facts* rank_facts(muster_rank* rank) { return &rank_of(rank).facts; }

  static std::uint32_t rank_cores(muster_rank* rank) {
    std::uint32_t cores = 1;
    serve(rank, "rank_cores", rank_starting,
          [&](Hook& hook) { cores = hook.job_.cores_of(rank_of(rank).facts.local_rank); });
    return cores;
  }

  static muster_command* rank_command(muster_rank* rank) {
    serve(rank, "rank_command", rank_starting | rank_forked, [](Hook& /*hook*/) {});
    return &rank_of(rank).command;
  }

  static void rank_set_limit(muster_rank* rank, int resource, muster_limit limit) {
    serve(rank, "rank_set_limit", rank_starting, [&](Hook& /*hook*/) {
      rlimit own{};
      if (resource == RLIMIT_LOCKS || ::getrlimit(resource, &own) != 0)
        throw Error(concat("it has set the limit ", resource, ", which is not one that a hook can set"));
      const rlim_t hard = std::min<rlim_t>(limit.hard, own.rlim_max);
      auto& limits = rank_of(rank).setup->limits;
      std::erase_if(limits, [resource](const ChildSetup::Limit& earlier) { return earlier.resource == resource; });
      limits.push_back({resource, {std::min<rlim_t>(limit.soft, hard), hard}});
    });
  }

  static void rank_set_umask(muster_rank* rank, std::uint32_t mask) {
    serve(rank, "rank_set_umask", rank_starting, [&](Hook& /*hook*/) { rank_of(rank).setup->umask = mask; });
  }

  // ---- A command

  static const char* const* command_arguments(muster_command* handle) {
    return listed(command_of(handle).arguments, command_of(handle).argument_list);
  }

  static const char* const* command_environment(muster_command* handle) {
    return listed(command_of(handle).environment().entries, command_of(handle).environment_list);
  }

  static const char* command_getenv(muster_command* handle, const char* name) {
    const char* found = nullptr;
    serve(handle, "command_getenv", any_stage, [&](Hook& hook) {
      if (auto value = command_of(handle).environment().get(text_of(name))) found = kept(hook, std::move(*value));
    });
    return found;
  }

  static const char* command_directory(muster_command* handle) { return command_of(handle).directory.c_str(); }

  static void command_insert(muster_command* handle, std::size_t index, const char* word) {
    serve(handle, "command_insert", stages_that_may_change(handle), [&](Hook& /*hook*/) {
      auto& words = command_of(handle).arguments;
      words.insert(words.begin() + static_cast<std::ptrdiff_t>(std::min(index, words.size())),
                   std::string(text_of(word)));
    });
  }

  static void command_erase(muster_command* handle, std::size_t index) {
    serve(handle, "command_erase", stages_that_may_change(handle), [&](Hook& /*hook*/) {
      auto& words = command_of(handle).arguments;
      if (index < words.size()) words.erase(words.begin() + static_cast<std::ptrdiff_t>(index));
    });
  }

  static void command_setenv(muster_command* handle, const char* given, const char* value) {
    serve(handle, "command_setenv", stages_that_may_change(handle), [&](Hook& /*hook*/) {
      const std::string name(text_of(given));
      if (name.empty() || name.find('=') != std::string::npos)
        throw Error(concat("it has set a variable with the name ", in_quotes(name)));
      const Environment change{{value != nullptr ? concat(name, '=', value) : name}};
      CommandHandle& command = command_of(handle);
      apply_variables(command.environment(), change);
      if (!command.combined) return;
      std::erase_if(command.variables.entries, [&](const auto& entry) { return Environment::name_of(entry) == name; });
      command.variables.entries.push_back(change.entries.front());
    });
  }

  static void command_set_directory(muster_command* handle, const char* path) {
    serve(handle, "command_set_directory", stages_that_may_change(handle), [&](Hook& /*hook*/) {
      if (!text_of(path).starts_with('/')) throw Error(concat("it has set the relative directory ", in_quotes(path)));
      CommandHandle& command = command_of(handle);
      command.directory = std::string(path);
      command.environment().set("PWD", command.directory);
    });
  }
};

const muster_calls calls{.job_facts = Calls::job_facts,
                         .job_state = Calls::job_state,
                         .job_parameter = Calls::job_parameter,
                         .job_number = Calls::job_number,
                         .job_program = Calls::job_program,
                         .job_log = Calls::job_log,
                         .job_fail = Calls::job_fail<status::failure>,
                         .job_refuse = Calls::job_fail<status::usage>,
                         .job_skip = Calls::job_skip,
                         .job_submitter = Calls::job_submitter,
                         .job_set_time_limit = Calls::job_set_time_limit,
                         .job_host = Calls::job_host,
                         .job_directory = Calls::job_directory,
                         .job_report = Calls::job_report,
                         .rank_facts = Calls::rank_facts,
                         .rank_command = Calls::rank_command,
                         .rank_set_limit = Calls::rank_set_limit,
                         .rank_set_umask = Calls::rank_set_umask,
                         .command_arguments = Calls::command_arguments,
                         .command_environment = Calls::command_environment,
                         .command_getenv = Calls::command_getenv,
                         .command_directory = Calls::command_directory,
                         .command_insert = Calls::command_insert,
                         .command_erase = Calls::command_erase,
                         .command_setenv = Calls::command_setenv,
                         .command_set_directory = Calls::command_set_directory,
                         .job_gives = Calls::job_gives,
                         .job_need_coordinator = Calls::job_need_coordinator,
                         .job_coordinator = Calls::job_coordinator,
                         .job_local_rank = Calls::job_local_rank,
                         .rank_cores = Calls::rank_cores};

}  // namespace muster::hooks
