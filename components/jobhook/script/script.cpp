// Runs a site's or a user's scripts around a job: a prolog and an epilog on each host, and one more on the head.
#include <array>
#include <sstream>

#include "components/jobhook/script/record.hpp"
#include "components/jobhook/script/run.hpp"

namespace muster::jobhook_script {
namespace {

constexpr auto parameters = std::to_array<muster_parameter>(
    {{"prolog", MUSTER_PATH, "", "Run on each host before the job; its lines `export NAME=VALUE` reach the ranks"},
     {"epilog", MUSTER_PATH, "", "Run on each host after the job"},
     {"finish", MUSTER_PATH, "", "Run on the head after the job, with the job's record as JSON on standard input"},
     {}});

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) lines.push_back(line);
  }
  return lines;
}

Script script_for(hook::Job job, const char* parameter, const char* role) {
  const hook::Command first = job.programs().front();
  Script script{role, job.parameter(parameter), first.directory(), first.environment(), {}, job->callback_timeout};
  script.environment.set("MUSTER_JOB", concat(job->id));
  script.environment.set("MUSTER_RESTART_COUNT", concat(job->restart_count));
  script.environment.set("MUSTER_JOB_NAME", job->name);
  script.environment.set("MUSTER_HOST", job->host);
  script.environment.set("MUSTER_SIZE", concat(job->size));
  script.environment.set("MUSTER_LOCAL_SIZE", concat(job->local_size));
  return script;
}

void show(hook::Job job, const std::string& text) {
  for (const std::string& line : lines_of(text)) job.log(verbosity::warning, line);
}

void run_and_show(hook::Job job, const Script& script) {
  const Output output = run(script);
  show(job, output.out);
  show(job, output.error);
}

/// Returns whether the line sets or unsets a variable. All after the equals sign is the value, as in Slurm's task
/// prolog.
bool take_variable(hook::Job job, const Script& prolog, const std::string& line) {
  std::istringstream stream(line);
  std::string verb;
  std::string rest;
  if (!(stream >> verb) || (verb != "export" && verb != "unset")) return false;
  std::getline(stream >> std::ws, rest);
  const std::string name(Environment::name_of(rest));
  const bool has_value = name != rest;
  if (name.empty() || has_value != (verb == "export") || name.find_first_of(" \t") != std::string::npos)
    throw Error(concat(prolog.title(), " has printed '", line, '\''),
                "have it print: export NAME=VALUE, or unset NAME");
  for (const hook::Command program : job.programs()) {
    if (has_value) {
      program.setenv(name, rest.substr(name.size() + 1));
    } else {
      program.unsetenv(name);
    }
  }
  return true;
}

struct Scripts {
  static bool wants(hook::Job job) {
    bool has_any = false;
    for (const auto& [script, callback] :
         {std::pair("prolog", MUSTER_JOB_STARTING), std::pair("epilog", MUSTER_JOB_ENDING),
          std::pair("finish", MUSTER_JOB_FINISHED)}) {
      if (job.parameter(script).empty()) {
        job.skip(callback);
      } else {
        has_any = true;
      }
    }
    return has_any;
  }

  static void job_starting(hook::Job job) {
    const Script prolog = script_for(job, "prolog", "prolog");
    const Output output = run(prolog);
    for (const std::string& line : lines_of(output.out)) {
      if (!take_variable(job, prolog, line)) job.log(verbosity::warning, line);
    }
    show(job, output.error);
  }

  static void job_ending(hook::Job job) { run_and_show(job, script_for(job, "epilog", "epilog")); }

  static void job_finished(hook::Job job) {
    Script finish = script_for(job, "finish", "finish script");
    finish.input = record_of(job);
    run_and_show(job, finish);
  }
};

}  // namespace

MUSTER_JOBHOOK_CLASS(script, Scripts, .priority = 50, .summary = "runs a prolog, an epilog and a finish script",
                     .parameters = parameters.data());

}  // namespace muster::jobhook_script
