#include "runtime/parsing/policy.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "framework/hardware/topology.hpp"
#include "framework/toolbox/host_pattern.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/parsing/binding_cycle.hpp"
#include "runtime/parsing/device_policy.hpp"
#include "runtime/parsing/map_words.hpp"
#include "runtime/parsing/mapper.hpp"

namespace muster::parsing {

namespace {

using protocol::BindPolicy;
using protocol::ProgramRequest;
using protocol::RankBy;
using Words = std::vector<std::string>;

constexpr std::array typed_map_words{map_word::slot, map_word::node, map_word::pattern, map_word::sequence,
                                     map_word::rankfile};

void set_mapping(ProgramRequest& program, const MapWord& word) {
  program.map.by = word.text;
  program.traits.lines = word.lines;
}

bool maps_by(const MapPolicy& map, const MapWord& word) { return map.by == word.text; }

/// The choice that `typed` equals, or else the only choice that begins with it, in any letter case.
std::optional<std::string> matching_word(std::string_view typed, const Words& choices) {
  const std::string word = lower_case(typed);
  if (std::ranges::count(choices, word) > 0) return word;
  const auto continues = [&word](const std::string& choice) { return choice.starts_with(word); };
  if (word.empty() || std::ranges::count_if(choices, continues) != 1) return std::nullopt;
  return *std::ranges::find_if(choices, continues);
}

std::string one_of(std::string_view typed, const Words& choices) {
  if (auto word = matching_word(typed, choices)) return *word;
  throw usage_error(concat("expected one of ", join(choices, ", "), "; but found ", in_quotes(typed)),
                    did_you_mean(lower_case(typed), choices));
}

Words objects_and(Words others) {
  for (std::size_t level = 0; Level(level) < Level::host; ++level) others.emplace_back(name_of(Level(level)));
  others.emplace_back("socket");
  return others;
}

Words own_map_words() {
  Words words;
  for (const MapWord& word : typed_map_words) words.emplace_back(word.text);
  return objects_and(std::move(words));
}

/// Level::host for a word that names no object within a host.
Level level_named(std::string_view word) {
  if (word == "socket") return Level::package;
  std::size_t level = 0;
  while (Level(level) < Level::host && name_of(Level(level)) != word) ++level;
  return Level(level);
}

void apply_map_qualifier(Policy& policy, const std::string& text, const Words& of_mapper) {
  ProgramRequest& program = policy.program;
  const std::size_t equals = text.find('=');
  const std::string value = equals == std::string::npos ? "" : text.substr(equals + 1);
  Words choices{"pe",       "span", "oversubscribe", "nooversubscribe", "nolocal",  "hwtcpus",
                "corecpus", "file", "pe-list",       "ordered",         "noinherit"};
  choices.insert(choices.begin(), of_mapper.begin(), of_mapper.end());
  const std::string word = one_of(text.substr(0, equals), choices);
  if (std::ranges::count(of_mapper, word) > 0) {
    program.qualifiers[word] = value;
    return;
  }
  if (word == "pe") {
    program.cpus_per_rank = parse_number(value, "PE", 1, max_pus);
  } else if (word == "pe-list") {
    program.cpu_list = parse_cpu_list(value);
  } else if (word == "file") {
    policy.file = value;
  } else if (equals != std::string::npos) {
    throw usage_error(concat("expected no value for ", word, ", but found ", in_quotes(text)));
  } else if (word.ends_with("oversubscribe")) {
    program.oversubscribe = word == "oversubscribe";
  } else if (word.ends_with("cpus")) {
    program.map.hwthread_cpus = word == "hwtcpus";
  }
  program.map.span = program.map.span || word == "span";
  program.no_local = program.no_local || word == "nolocal";
}

/// Parses the first part of --map-by. Returns whether it names a component rather than one of Muster's own mappings.
bool parse_map_word(ProgramRequest& program, const std::string& typed, mca::Registry& registry) {
  const Words own = own_map_words();
  if (!matching_word(typed, own) && std::ranges::count(registry.loadable(Rmaps::framework), typed) > 0) {
    program.map.by = typed;
    return true;
  }
  const std::string word = one_of(typed, own);
  const auto* found = std::ranges::find(typed_map_words, word, &MapWord::text);
  set_mapping(program, found != typed_map_words.end() ? *found : map_word::object);
  program.map.level = level_named(word);
  return false;
}

void parse_map_by(Policy& policy, const std::string& text, mca::Registry& registry) {
  const Words parts = split(text, ':');
  if (parts.empty()) return;
  MapPolicy& map = policy.program.map;
  std::size_t next = parts[0].find('=') == std::string::npos ? 1 : 0;
  Words of_mapper;
  const bool has_word = next == 1 && !parts[0].empty();
  const bool names_component = has_word && parse_map_word(policy.program, parts[0], registry);
  if (names_component && parts.size() > 1) of_mapper = Mapper(registry, map).qualifier_names();
  if (maps_by(map, map_word::pattern)) {
    if (parts.size() < 3) throw usage_error("expected ppr:N:OBJECT, as in ppr:2:package");
    map.per_object = parse_number(parts[1], "the N of ppr:N:OBJECT", 1, max_ranks);
    map.level = level_named(one_of(parts[2], objects_and({"node"})));
    next = 3;
  }
  for (; next < parts.size(); ++next) {
    // Commas separate qualifiers too, except in a file's name, a list of CPUs or a value of the mapper's own.
    const std::string key = lower_case(parts[next].substr(0, parts[next].find('=')));
    const bool whole = parts[next].empty() || key == "file" || key == "pe-list" ||
                       (parts[next].size() > key.size() && std::ranges::count(of_mapper, key) > 0);
    for (const std::string& text_of_one : whole ? Words{parts[next]} : split(parts[next], ','))
      apply_map_qualifier(policy, text_of_one, of_mapper);
  }
}

BindPolicy parse_bind_to(const std::string& text) {
  BindPolicy bind;
  const Words parts = split(text, ':');
  if (parts.empty()) return bind;
  if (!parts[0].empty()) {
    const std::string typed = lower_case(parts[0]);
    const std::string word = typed == "cpu-list" || typed == "cpulist" ? "core" : one_of(typed, objects_and({"none"}));
    bind.kind = word == "none" ? BindPolicy::Kind::none : BindPolicy::Kind::asked;
    bind.level = level_named(word);
  }
  for (const std::string& part : std::span(parts).subspan(1)) {
    for (const std::string& typed : split(part, ',')) {
      const std::string word = one_of(typed, {"overload-allowed", "no-overload", "if-supported", "ordered"});
      if (word == "if-supported") bind.if_supported = true;
      if (word == "overload-allowed" || word == "no-overload") bind.overload_allowed = word == "overload-allowed";
    }
  }
  return bind;
}

/// Open MPI 4 also ranks by objects, which take turns unless `fill` or `span` follows.
RankBy parse_rank_by(const std::string& text, const MapPolicy& map) {
  const Words parts = split(text, ':');
  if (parts.empty()) return RankBy::mapping;
  const std::string plain = matching_word(parts[0], {"slot", "node", "fill", "span", "core", "hwthread"}).value_or("");
  const Level level =
      level_named(plain.empty() ? one_of(parts[0], objects_and({"slot", "node", "fill", "span"})) : plain);
  if (parts.size() > (level == Level::host ? 1 : 2))
    throw usage_error(concat("expected a qualifier only after an object, but found ", in_quotes(text)));
  const std::string order = parts.size() > 1 ? one_of(parts[1], {"fill", "span"}) : plain;
  if (plain.empty() && (level != map.level || (order.empty() && !maps_by(map, map_word::object)))) {
    throw usage_error(concat("Muster ranks by ", name_of(level), " only what is mapped by it"),
                      concat("give --map-by ", name_of(level), ", or --rank-by slot, node, fill or span"));
  }
  if (order == "node") return RankBy::node;
  return order == "slot" || order.empty() ? RankBy::slot : order == "span" ? RankBy::span : RankBy::fill;
}

template <class Parse>
void parse_option(const char* option, Parse parse) try {
  parse();
} catch (const Error& error) {
  throw error.at(option);
}

Error conflict(std::string_view one, std::string_view other) {
  return usage_error(concat(one, " and ", other, " cannot both be followed"), "leave one of them out");
}

void apply_shorthands(Policy& policy, const PlacementOptions& options) {
  ProgramRequest& program = policy.program;
  MapPolicy& map = program.map;
  if (!options.rankfile.empty()) {
    if (!map.by.empty() && !program.lines_give_cpus()) throw conflict("--rankfile", "--map-by");
    set_mapping(program, map_word::rankfile);
    policy.file = options.rankfile;
  }
  if (options.cpus_per_rank > 0) {
    if (program.cpus_per_rank > 0 && program.cpus_per_rank != options.cpus_per_rank)
      throw conflict("--cpus-per-proc", "PE");
    program.cpus_per_rank = options.cpus_per_rank;
  }
  if (options.per_host == 0) return;
  if (program.is_pattern() && map.level == Level::host && map.per_object == options.per_host) return;
  if (maps_by(map, map_word::object)) {
    program.per_host = options.per_host;
  } else if (map.by.empty() || maps_by(map, map_word::slot) || maps_by(map, map_word::node)) {
    if (maps_by(map, map_word::node) && program.rank_by == RankBy::mapping) program.rank_by = RankBy::node;
    set_mapping(program, map_word::pattern);
    map.per_object = options.per_host;
    map.wraps = options.per_host_wraps;
  } else {
    throw conflict("-N", "the mapping by " + map.by);
  }
}

void check_policy(const Policy& policy) {
  const ProgramRequest& program = policy.program;
  const bool is_rankfile = program.lines_give_cpus();
  if (std::max(program.count, std::max(program.per_host, program.map.per_object)) > max_ranks)
    throw usage_error(concat("a job can have at most ", max_ranks, " ranks"), "check -n and -N");
  if (is_rankfile && policy.file.empty())
    throw usage_error("--map-by rankfile needs a file", "write --map-by rankfile:file=FILE, or --rankfile FILE");
  if (is_rankfile && (program.cpus_per_rank > 0 || !program.cpu_list.empty()))
    throw conflict("a rankfile", program.cpus_per_rank > 0 ? "PE" : "--cpu-list");
  if (program.bind.cycle && (is_rankfile || program.cpus_per_rank > 0 || !program.cpu_list.empty()))
    throw conflict("this --bind-to", is_rankfile ? "a rankfile" : program.cpus_per_rank > 0 ? "PE" : "--cpu-list");
  if (program.has_lines() && program.rank_by != RankBy::mapping)
    throw conflict("--rank-by", "the mapping by " + program.map.by);
  if (!program.has_lines() && !policy.file.empty())
    throw usage_error("--map-by: file= goes only with seq and rankfile", "write --map-by seq:file=FILE");
}

/// A program with devices is bound beside them, in every dialect, unless its options choose the CPUs.
void default_to_devices(ProgramRequest& program) {
  if (!program.devices.is_wanted()) return;
  MapPolicy& map = program.map;
  if (map.by.empty()) set_mapping(program, map_word::slot);
  if (maps_by(map, map_word::slot) && std::exchange(map.span, false)) {
    set_mapping(program, map_word::node);
    if (program.rank_by == RankBy::mapping) program.rank_by = RankBy::slot;
  }
  const bool are_cpus_chosen =
      map.level != Level::host || program.lines_give_cpus() || program.cpus_per_rank > 0 || !program.cpu_list.empty();
  if (program.bind.kind != BindPolicy::Kind::by_default || are_cpus_chosen) return;
  program.bind.kind = BindPolicy::Kind::implied;
  program.bind.level = map.hwthread_cpus ? Level::hwthread : Level::core;
  program.bind.overload_allowed = program.devices.binds_to_share;
}

void default_mapping(ProgramRequest& program, const Dialect& dialect, const Dialect::Defaults& defaults) {
  MapPolicy& map = program.map;
  const bool asked = program.bind.kind == BindPolicy::Kind::asked && !program.bind.cycle;
  const bool is_unbound = program.bind.kind == BindPolicy::Kind::none || program.bind.cycle;
  if (map.by.empty()) {
    map.level = defaults.mapping;
    if (dialect.binding_chooses_mapping && asked) map.level = program.bind.level;
    if (dialect.binding_chooses_mapping && (is_unbound || program.cpus_per_rank > 1)) map.level = Level::host;
    if (map.level == Level::core && map.hwthread_cpus && !asked) map.level = Level::hwthread;
    program.traits.is_default = map.level == Level::host && !asked;
    set_mapping(program, map.level == Level::host ? map_word::slot : map_word::object);
  }
  if (map.level == Level::hwthread || (asked && program.bind.level == Level::hwthread)) map.hwthread_cpus = true;
  // No core holds several cores: core:PE=2 can only mean the next two.
  if (maps_by(map, map_word::object) && map.level <= Level::core && program.cpus_per_rank > 1) {
    set_mapping(program, map_word::slot);
    map.level = Level::host;
  }
}

void default_binding(ProgramRequest& program, const PlacementOptions& options, const Dialect& dialect,
                     const Dialect::Defaults& defaults) {
  using enum BindPolicy::Kind;
  BindPolicy& bind = program.bind;
  const MapPolicy& map = program.map;
  const Level cpu = map.hwthread_cpus ? Level::hwthread : Level::core;
  const bool shares_cpu_list = dialect.shares_cpu_list && program.cpus_per_rank == 0 &&
                               lower_case(options.map_by).find(":ordered") == std::string::npos;
  const bool follows_mapping = !program.is_pattern() || dialect.pattern_chooses_binding;
  if (!program.cpu_list.empty() && (bind.kind == none || (bind.kind == by_default && shares_cpu_list))) {
    bind = {.kind = asked, .level = Level::host, .overload_allowed = true};
  } else if (bind.kind != by_default) {
    return;
  } else if (program.cpus_per_rank > 0 || !program.cpu_list.empty() || program.lines_give_cpus()) {
    bind.kind = asked;
    bind.level = cpu;
  } else if (map.level != Level::host && follows_mapping) {
    bind.kind = defaults.binding != Level::host ? preferred : implied;
    bind.level = map.level;
  } else if (defaults.binding != Level::host) {
    bind.kind = preferred;
    bind.level = defaults.binding == Level::core ? cpu : defaults.binding;
  }
}

RankBy default_ranking(const ProgramRequest& program, const Dialect& dialect) {
  const MapPolicy& map = program.map;
  if (maps_by(map, map_word::node)) return RankBy::node;
  if (maps_by(map, map_word::object) && dialect.ranks_in_turn) return RankBy::slot;
  if (maps_by(map, map_word::object)) return map.span ? RankBy::span : RankBy::fill;
  return program.is_pattern() && map.span ? RankBy::span : RankBy::mapping;
}

/// Whether Hydra has all these options. If not, they keep the meaning that they have in the launcher that has them.
bool can_take_turns(const PlacementOptions& options) {
  return (options.map_by.empty() || is_object_count(options.map_by)) && options.rank_by.empty() &&
         options.rankfile.empty() && options.cpu_list.empty() && options.cpus_per_rank == 0 &&
         (options.count > 0 || options.gpus_per_rank.value_or(0) == 0);
}

/// Takes --bind-to, and --map-by if it names objects, out of the options.
BindPolicy take_cycle(PlacementOptions& options) {
  if (options.bind_to.empty() && options.gpus_per_rank.value_or(0) > 0 && options.map_by.empty()) return {};
  const std::string step = is_object_count(options.map_by) ? std::exchange(options.map_by, {}) : "";
  BindPolicy bind{.overload_allowed = true, .cycle = parse_cycle(std::exchange(options.bind_to, {}), step)};
  bind.kind = bind.cycle ? BindPolicy::Kind::asked : BindPolicy::Kind::none;
  return bind;
}

}  // namespace

Policy parse_policy(const PlacementOptions& typed, mca::Registry& registry, const Dialect& dialect, bool is_pair) {
  PlacementOptions options = typed;
  Policy policy{.program = {.count = options.count,
                            .map = {.by = "", .hwthread_cpus = options.hwthread_cpus},
                            .oversubscribe = options.oversubscribe,
                            .no_local = options.no_local}};
  ProgramRequest& program = policy.program;
  const bool takes_turns = dialect.takes_turns && can_take_turns(options);
  parse_option("--map-by", [&] { program.devices = take_devices(options, registry); });
  parse_option("--bind-to", [&] {
    const bool is_cycle = takes_turns || options.binds_in_cycle || is_hydra_binding(options.bind_to);
    program.bind = is_cycle ? take_cycle(options) : parse_bind_to(options.bind_to);
  });
  if (takes_turns) {
    program.map = {.wraps = true};
    set_mapping(program, map_word::turns);
    program.per_host = options.per_host;
    program.oversubscribe = true;
    check_policy(policy);
    default_to_devices(program);
    return policy;
  }
  if (!options.cpu_list.empty())
    parse_option("--cpu-list", [&] { program.cpu_list = parse_cpu_list(options.cpu_list); });
  parse_option("--map-by", [&] { parse_map_by(policy, options.map_by, registry); });
  parse_option("--rank-by", [&] { program.rank_by = parse_rank_by(options.rank_by, program.map); });
  apply_shorthands(policy, options);
  check_policy(policy);
  const Dialect::Defaults& defaults = is_pair ? dialect.of_pair : dialect.of_many;
  default_to_devices(program);
  default_mapping(program, dialect, defaults);
  default_binding(program, options, dialect, defaults);
  if (maps_by(program.map, map_word::node))
    program.map.wraps = program.traits.overfills_evenly = dialect.overfills_evenly;
  program.bind.order = program.cpu_list.empty() ? dialect.cpu_order : CpuOrder::first;
  if (program.rank_by == RankBy::mapping) program.rank_by = default_ranking(program, dialect);
  return policy;
}

std::string full_map_word(std::string_view map_by) {
  const std::string typed = lower_case(trim(map_by.substr(0, map_by.find(':'))));
  return typed.empty() ? typed : matching_word(typed, own_map_words()).value_or(typed);
}

protocol::Policies spell_policy(const ProgramRequest& program) {
  const MapPolicy& map = program.map;
  const std::string object(map.level == Level::host ? "node" : name_of(map.level));
  protocol::Policies words{.map_by = maps_by(map, map_word::object) ? object : map.by};
  if (program.is_pattern()) words.map_by += concat(':', map.per_object, ':', object);
  if (program.cpus_per_rank > 0) words.map_by += concat(":PE=", program.cpus_per_rank);
  if (map.span) words.map_by += ":SPAN";
  if (map.hwthread_cpus) words.map_by += ":HWTCPUS";
  if (program.oversubscribe) words.map_by += ":OVERSUBSCRIBE";
  if (program.no_local) words.map_by += ":NOLOCAL";

  if (program.rank_by == RankBy::node) words.rank_by = "node";
  if (program.rank_by == RankBy::span) words.rank_by = "span";
  if (program.rank_by == RankBy::fill || (program.rank_by == RankBy::mapping && program.is_pattern()))
    words.rank_by = "fill";

  if (program.bind.kind != BindPolicy::Kind::by_default)
    words.bind_to = program.bind.binds() && program.bind.level != Level::host ? name_of(program.bind.level) : "none";
  return words;
}

}  // namespace muster::parsing
