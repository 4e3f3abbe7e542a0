// The bash completion script. It asks `muster describe` for what depends on the installation.
#include <muster/text.hpp>

#include "framework/toolbox/words.hpp"
#include "runtime/cli/options/manual.hpp"

namespace muster::cli {

namespace {

constexpr std::string_view completion_driver = R"script(
_muster() {
  local current=${COMP_WORDS[COMP_CWORD]} program=${COMP_WORDS[0]} verb=${COMP_WORDS[1]} index=2
  local word pending=() previous='' in_program='' operands=0 choices=''
  if [[ ${program##*/} == mpiexec.muster ]]; then
    verb=run index=1 program=${program%mpiexec.muster}muster
  elif ((COMP_CWORD == 1)); then
    mapfile -t COMPREPLY < <(compgen -W "$(_muster_commands)" -- "$current")
    return
  fi

  for (( ; index < COMP_CWORD; index++)); do
    word=${COMP_WORDS[index]}
    if ((${#pending[@]} > 0)); then
      pending=("${pending[@]:1}")
    elif [[ $word == : ]]; then
      in_program=
    elif [[ $word == -?* && -z $in_program ]]; then
      word=${word#-}
      read -ra pending <<<"$(_muster_operands "${word#-}" || "$program" describe operand "${word#-}" 2>/dev/null)"
    else
      operands=$((operands + 1))
      [[ $verb == run ]] && in_program=yes
    fi
    previous=$word
  done

  case ${pending[0]:-} in
    PARAMETER) choices=$("$program" describe parameter-names 2>/dev/null) ;;
    VALUE | COMPONENT) choices=$("$program" describe components "$previous" 2>/dev/null) ;;
    FRAMEWORK) choices=$("$program" describe frameworks 2>/dev/null) ;;
    DVM) choices=$("$program" describe dvms 2>/dev/null) ;;
    *'|'*) choices=$(tr '|' '\n' <<<"${pending[0]}" | sed 's/:.*/:/; /^[A-Z]/d') ;;
    '')
      if [[ $current == -* && -z $in_program ]]; then
        choices=$(_muster_options "$verb"; "$program" describe options "$verb" 2>/dev/null)
      elif [[ $verb == new ]] && ((operands == 0)); then
        choices=$("$program" describe frameworks 2>/dev/null)
      fi
      ;;
  esac
  # Only the last item of a list such as ^a,b is completed.
  word=${current##*[,^]}
  mapfile -t COMPREPLY < <(compgen -P "${current%"$word"}" -W "$choices" -- "$word")
}

complete -o default -F _muster muster mpiexec.muster
)script";

std::string case_function(std::string_view name, const std::string& branches) {
  return concat('\n', name, "() {\n  case $1 in\n", branches, "  esac\n}\n");
}

}  // namespace

std::string bash_completion() {
  std::vector<std::string> names;
  std::string options;
  for (const VerbInfo& verb : verbs()) {
    names.emplace_back(verb.name);
    options += concat("    ", verb.name, ") echo '", join(option_names(in(verb.verb)), " "), "' ;;\n");
  }
  std::vector<std::string_view> seen;
  std::string operands;
  for (const OptionGroup& group : option_groups()) {
    for (const Option& option : group.options) {
      if (option.operands.empty() || std::ranges::count(seen, option.names) > 0) continue;
      seen.push_back(option.names);
      operands += concat("    ", join(split(option.names, ' '), " | "), ") echo '", option.operands, "' ;;\n");
    }
  }
  return concat(
      "# shellcheck shell=bash\n# Completion for muster. Generated from the declarations by `make manuals`.\n",
      "\n_muster_commands() { echo '", join(names, " "), "'; }\n", case_function("_muster_options", options),
      case_function("_muster_operands", operands + "    *) return 1 ;;\n"), completion_driver);
}

}  // namespace muster::cli
