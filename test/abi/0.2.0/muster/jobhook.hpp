// A job hook in C++: a thin wrapper of <muster/jobhook.h>, which documents each callback and call, and has the rules.
//
//   struct Counter {
//     int exits;
//     void rank_exited(muster::hook::Job job, muster::hook::Rank) { job.report(muster::concat(++exits)); }
//   };
//   MUSTER_JOBHOOK_CLASS(counter, Counter, .summary = "counts exits");
//
// The class has any of the callbacks as public members. Its data is the hook's state for one job, so it is plain data
// that starts as zeros. A callback fails the job by throwing, and refuses it with a usage_error.
#pragma once

#include <muster/jobhook.h>

#include <cstddef>
#include <muster/environment.hpp>
#include <muster/error.hpp>
#include <muster/log.hpp>
#include <type_traits>

namespace muster::hook {

struct Command {
  muster_command* handle;

  std::vector<std::string> arguments() const { return copied(muster_command_arguments(handle)); }
  Environment environment() const { return {copied(muster_command_environment(handle))}; }
  std::optional<std::string> getenv(const std::string& name) const {
    const char* value = muster_command_getenv(handle, name.c_str());
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
  }
  std::string directory() const { return muster_command_directory(handle); }

  void insert(std::size_t index, const std::vector<std::string>& words) const {
    for (const std::string& word : words) muster_command_insert(handle, index++, word.c_str());
  }
  void erase(std::size_t index) const { muster_command_erase(handle, index); }
  void setenv(const std::string& name, const std::string& value) const {
    muster_command_setenv(handle, name.c_str(), value.c_str());
  }
  /// Sets the variable unless it has a value.
  void set_default(const std::string& name, const std::string& value) const {
    if (!getenv(name)) setenv(name, value);
  }
  void unsetenv(const std::string& name) const { muster_command_setenv(handle, name.c_str(), nullptr); }
  void set_directory(const std::string& path) const { muster_command_set_directory(handle, path.c_str()); }

 private:
  static std::vector<std::string> copied(const char* const* list) {
    std::vector<std::string> words;
    for (; *list != nullptr; ++list) words.emplace_back(*list);
    return words;
  }
};

/// The arrow gives its muster_rank_facts: `rank->local_rank`.
struct Rank {
  muster_rank* handle;

  const muster_rank_facts* operator->() const { return muster_rank_about(handle); }
  Command command() const { return {muster_rank_command(handle)}; }
  std::uint32_t cores() const { return muster_rank_cores(handle); }
  void set_limit(int resource, muster_limit limit) const { muster_rank_set_limit(handle, resource, limit); }
  void set_umask(std::uint32_t mask) const { muster_rank_set_umask(handle, mask); }
};

/// The arrow gives its muster_job_facts: `job->size`.
struct Job {
  muster_job* handle;

  const muster_job_facts* operator->() const { return muster_job_about(handle); }
  std::string parameter(const char* name) const { return muster_job_parameter(handle, name); }
  std::int64_t parameter_number(const char* name) const { return muster_job_parameter_number(handle, name); }
  std::vector<Command> programs() const {
    std::vector<Command> all;
    while (muster_command* next = muster_job_program(handle, static_cast<std::uint32_t>(all.size())))
      all.push_back({next});
    return all;
  }
  template <class... Parts>
  void log(int level, const Parts&... parts) const {
    muster_job_log(handle, level, concat(parts...).c_str());
  }

  void skip(muster_callback callback) const { muster_job_skip(handle, callback); }
  const muster_submitter_facts& submitter() const { return *muster_job_submitter(handle); }
  void set_time_limit(double seconds) const { muster_job_set_time_limit(handle, seconds); }
  const muster_host_facts* host(std::uint32_t index) const { return muster_job_host(handle, index); }
  bool gives(const char* variable) const { return muster_job_gives(handle, variable) != 0; }
  void need_coordinator() const { muster_job_need_coordinator(handle); }
  const muster_coordinator_facts& coordinator() const { return *muster_job_coordinator(handle); }
  const muster_rank_facts* local_rank(std::uint32_t index) const { return muster_job_local_rank(handle, index); }
  std::string directory() const { return muster_job_directory(handle); }
  void report(const std::string& text) const { muster_job_report(handle, text.c_str()); }
};

/// The members of muster_jobhook that are no callbacks.
struct Info {
  int priority = 0;
  const char* summary = nullptr;
  const char* release = nullptr;
  const muster_parameter* parameters = nullptr;
};

/// No exception may cross the C interface.
template <class Class, class Action>
void call(muster_job* job, Action action) noexcept {
  try {
    action(*static_cast<Class*>(muster_job_state(job)));
  } catch (const Error& error) {
    (error.kind() == Error::Kind::usage ? muster_job_refuse : muster_job_fail)(job, error.what(),
                                                                               error.remedy().c_str());
  } catch (const std::exception& thrown) {
    muster_job_fail(job, thrown.what(), nullptr);
  } catch (...) {
    muster_job_fail(job, "it threw something that is no exception", nullptr);
  }
}

// A member of the right name and the wrong signature does not compile, so that it is not left out silently.
#define MUSTER_JOB_CALLBACK(NAME)           \
  if constexpr (requires { &Class::NAME; }) \
  table.NAME = [](muster_job* job) { call<Class>(job, [=](Class& self) { self.NAME(Job{job}); }); }
#define MUSTER_RANK_CALLBACK(NAME)                                           \
  if constexpr (requires { &Class::NAME; })                                  \
  table.NAME = [](muster_job* job, muster_rank* rank) {                      \
    call<Class>(job, [=](Class& self) { self.NAME(Job{job}, Rank{rank}); }); \
  }

template <class Class>
constexpr muster_jobhook describe(const char* name, Info info) {
  static_assert(std::is_trivial_v<Class> && alignof(Class) <= alignof(std::max_align_t),
                "a hook's members are copied between processes as bytes, and start as zeros: keep them plain data");
  muster_jobhook table{};
  table.size = sizeof table;
  table.version = MUSTER_JOBHOOK_VERSION;
  table.parameter_size = sizeof(muster_parameter);
  table.name = name;
  table.priority = info.priority;
  table.summary = info.summary;
  table.release = info.release;
  table.parameters = info.parameters;
  table.state_size = std::is_empty_v<Class> ? 0 : sizeof(Class);
  if constexpr (requires { &Class::wants; }) {
    table.wants = [](muster_job* job) {
      bool is_wanted = false;
      call<Class>(job, [&](Class& self) { is_wanted = self.wants(Job{job}); });
      return is_wanted ? 1 : 0;
    };
  }
  MUSTER_JOB_CALLBACK(job_submitted);
  MUSTER_JOB_CALLBACK(job_starting);
  MUSTER_RANK_CALLBACK(rank_starting);
  MUSTER_RANK_CALLBACK(rank_forked);
  MUSTER_RANK_CALLBACK(rank_exited);
  MUSTER_JOB_CALLBACK(job_ending);
  MUSTER_JOB_CALLBACK(job_finished);
  return table;
}

#undef MUSTER_JOB_CALLBACK
#undef MUSTER_RANK_CALLBACK

}  // namespace muster::hook

/// The arguments after the class are hook::Info's members.
#define MUSTER_JOBHOOK_CLASS(NAME, CLASS, ...) \
  MUSTER_JOBHOOK_SYMBOL(NAME) = muster::hook::describe<CLASS>(#NAME, {__VA_ARGS__})
