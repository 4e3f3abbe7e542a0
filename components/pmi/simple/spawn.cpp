#include "spawn.hpp"

#include <limits>

namespace muster::simple {
namespace {

constexpr std::size_t most_programs = 4096;

/// The fields of a list of pairs: its length, and what precedes the index in each name and value.
struct PairFields {
  const char* count;
  const char* name;
  const char* value;
};

/// What a version of PMI calls the fields of a spawn.
struct Spelling {
  const char* executable;
  const char* rank_count;
  const char* argument_count;
  const char* argument;
  int first_argument;
  PairFields info;
  PairFields inheritance;
};

constexpr Spelling pmi1_spelling{.executable = "execname",
                                 .rank_count = "nprocs",
                                 .argument_count = "argcnt",
                                 .argument = "arg",
                                 .first_argument = 1,
                                 .info = {"info_num", "info_key_", "info_val_"},
                                 .inheritance = {"preput_num", "preput_key_", "preput_val_"}};
constexpr Spelling pmi2_spelling{.executable = "subcmd",
                                 .rank_count = "maxprocs",
                                 .argument_count = "argc",
                                 .argument = "argv",
                                 .first_argument = 0,
                                 .info = {"infokeycount", "infokey", "infoval"},
                                 .inheritance = {"preputcount", "ppkey", "ppval"}};

std::vector<NamedValue> read_pairs(const Fields& fields, const PairFields& names) {
  std::vector<NamedValue> pairs;
  for (std::int64_t index = 0; index < fields.number_or(names.count, 0); ++index)
    pairs.push_back({fields.text(concat(names.name, index)), fields.text(concat(names.value, index))});
  return pairs;
}

void add_program(pmi_call::Spawn& spawn, const Fields& fields, const Spelling& names) {
  const auto count = fields.number(names.rank_count);
  if (count < 1 || count > std::numeric_limits<int>::max()) throw Error(concat("a spawn of ", count, " ranks"));
  if (spawn.programs.size() == most_programs) throw Error(concat("a spawn of more than ", most_programs, " programs"));

  SpawnProgram& program = spawn.programs.emplace_back();
  program.count = static_cast<std::uint32_t>(count);
  program.arguments = {fields.text(names.executable)};
  for (std::int64_t index = 0; index < fields.number(names.argument_count); ++index)
    program.arguments.push_back(fields.text(concat(names.argument, names.first_argument + index)));
  spawn.keys.push_back(read_pairs(fields, names.info));
}

}  // namespace

bool add_pmi1_part(pmi_call::Spawn& spawn, const SimpleRequest& part) {
  // MPICH 4.0 repeats the inheritance in each part, and later versions do not.
  if (spawn.programs.empty()) spawn.inheritance = read_pairs(part, pmi1_spelling.inheritance);
  add_program(spawn, part, pmi1_spelling);
  return part.number("spawnssofar") >= part.number("totspawns");
}

pmi_call::Spawn read_pmi2_spawn(const SimpleRequest& request) {
  if (request.sections.empty()) throw Error("a spawn of no program");
  pmi_call::Spawn spawn;
  spawn.inheritance = read_pairs(request, pmi2_spelling.inheritance);
  for (const Fields& section : request.sections) add_program(spawn, section, pmi2_spelling);
  return spawn;
}

}  // namespace muster::simple
