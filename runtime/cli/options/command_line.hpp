// What the user typed, as values.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <muster/loop.hpp>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "framework/mca/settings.hpp"
#include "runtime/cli/output/style.hpp"
#include "runtime/parsing/placement_options.hpp"
#include "runtime/protocol/job_spec.hpp"

namespace muster::cli {

enum class Verb : std::uint8_t {
  run,
  start,
  stop,
  ps,
  stacks,
  hosts,
  signal,
  kill,
  wait,
  logs,
  batch,
  grow,
  drain,
  join,
  check,
  info,
  new_plugin
};

/// The variable that gives the default of --dvm.
inline constexpr const char* dvm_variable = "MUSTER_DVM";

/// One of the parts between colons.
struct ProgramLine {
  parsing::PlacementOptions placement;
  std::vector<std::string> arguments;
  /// NAME, NAME=VALUE or PREFIX* each.
  std::vector<std::string> exports;
  std::string directory;
  std::string search_path;
  std::string process_set;

  bool names_hosts() const { return placement.names_hosts(); }
};

/// How workers and a head find each other.
struct JoinOptions {
  static constexpr std::uint16_t default_port = 7477;

  std::string key_file;
  std::string head;
  std::string group;
  std::string interface;
  std::uint16_t port = default_port;
  std::uint32_t workers = 0;
  std::uint32_t slots = 0;
};

/// What `muster info` is to show.
struct InfoOptions {
  bool all = false;
  bool parsable = false;
  /// 1 to 9, or 0 if none was given.
  int level = 0;
  /// The words of --param; empty or "all" for every one.
  std::string framework;
  std::string component;
};

struct BatchOptions {
  std::uint32_t retries = 0;
  std::string log;
  bool resume = false;
  /// 0 for no limit.
  std::uint32_t most_at_once = 0;
  /// After so many failures no further job starts; 0 for no limit.
  std::uint32_t halt = 0;
  std::string results;
  bool uses_shell = false;
  /// The operands are a template, and no file.
  bool has_template = false;

  /// Only a line of a batch can give these two.
  std::string name;
  std::vector<std::string> after;
};

struct ComponentOption;
struct Option;

struct CommandLine {
  Verb verb = Verb::run;
  bool help = false;
  bool version = false;
  bool json = false;
  std::vector<std::string> operands;
  mca::Arguments parameters;
  std::set<const Option*> typed_options;
  /// The name under which the program was called, if that is a launcher's.
  std::string launcher_name;
  /// Loaded when the parser first meets an option that is not Muster's own. The lines of a batch share them.
  std::shared_ptr<std::vector<ComponentOption>> component_options;

  /// Never empty: a command without a program keeps its host options here.
  std::vector<ProgramLine> programs = std::vector<ProgramLine>(1);
  std::string app_file;
  /// For every program.
  std::vector<std::string> exports;
  std::string prefix;
  /// Without its programs and settings.
  protocol::JobSpec job{.streams = {.input = protocol::StreamOptions::Input::one_rank}};
  /// Whether ranks run on when one exits with an error. If no option says, the dialect decides.
  std::optional<bool> outlives_statuses;
  Duration timeout{};
  OutputStyle style;
  std::string events;
  bool dry_run = false;
  bool show_map = false;
  bool timing = false;
  std::string topology;

  std::string dvm;
  /// The process that --run names, or 0.
  pid_t run = 0;
  bool full = false;
  /// For `ps`: finished jobs too.
  bool all = false;
  bool follow = false;
  bool detach = false;
  /// The jobs of a DVM that this one comes after.
  IdSet after;
  /// 0 where every host must come up.
  std::uint32_t min_hosts = 0;
  bool foreground = false;
  JoinOptions joining;

  BatchOptions batch;

  InfoOptions info;
  std::string language;

  /// For `run` and `batch`.
  bool uses_dvm() const { return !dvm.empty() || detach; }
};

/// Reads the words after the command's name, and any app file. Throws a usage error. `before_files` gets what the
/// words have said so far, before any file is read.
CommandLine parse_command_line(Verb verb, std::span<const std::string> words,
                               const std::function<void(const CommandLine&)>& before_files);

/// Reads one line of a batch file, over the options that `batch` holds for all lines.
CommandLine parse_batch_line(const CommandLine& batch, std::string_view text);
/// The same for a template's words. Under --shell they already are a call of `sh -c`.
CommandLine parse_batch_line(const CommandLine& batch, std::span<const std::string> words);

}  // namespace muster::cli
