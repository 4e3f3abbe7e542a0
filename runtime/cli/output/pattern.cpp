#include "runtime/cli/output/pattern.hpp"

#include "framework/toolbox/words.hpp"

namespace muster::cli {

namespace {

std::string value_of_escape(std::string_view escape, const PatternFacts& facts) {
  if (escape == "%r") return concat(facts.rank);
  if (escape == "%j") return concat(facts.job);
  if (escape == "%g") return concat(facts.group);
  if (escape == "%p") return concat(facts.host_index);
  if (escape == "%h") return facts.host;
  if (escape == "%%") return "%";
  if (escape == "%t" && facts.elapsed) return std::to_string(std::chrono::duration<double>(*facts.elapsed).count());
  throw usage_error(concat(in_quotes(escape), " stands for nothing here"),
                    "use %r for the rank, %h for the host, %j for the job, or %% for a percent sign");
}

}  // namespace

std::string expand_pattern(std::string_view pattern, const PatternFacts& facts) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at)
    text += pattern[at] == '%' ? value_of_escape(pattern.substr(at++, 2), facts) : std::string(1, pattern[at]);
  return text;
}

std::string as_pattern(std::string_view text) {
  std::string pattern;
  for (const char letter : text) pattern.append(letter == '%' ? 2 : 1, letter);
  return pattern;
}

}  // namespace muster::cli
