// Starts chosen ranks under a prefix command, such as valgrind, numactl or a container runner.
#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <muster/odls.hpp>
#include <muster/shell.hpp>

namespace {

using namespace muster;

constexpr Rank beyond_all_ranks = std::numeric_limits<Rank>::max();

std::optional<Rank> parse_rank(std::string_view text) {
  Rank rank = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), rank);
  if (failure != std::errc() || end != text.end() || rank == beyond_all_ranks) return std::nullopt;
  return rank;
}

IdSet::Range parse_range(std::string_view text) {
  if (text == "all") return {0, beyond_all_ranks};
  const auto dash = text.find('-');
  const auto first = parse_rank(text.substr(0, dash));
  const auto last = dash == std::string_view::npos ? first : parse_rank(text.substr(dash + 1));
  if (!first || !last || *last < *first)
    throw usage_error(concat('\'', text, "' is neither a rank nor a range"), "give a list such as 0,4-7");
  return {*first, *last + 1};
}

IdSet parse_ranks(std::string list) {
  std::ranges::replace(list, ',', ' ');
  IdSet ranks;
  for (const auto& item : split_words(list)) ranks.insert(parse_range(item));
  return ranks;
}

constexpr Parameter prefix_command{.name = "command",
                                   .type = Parameter::Type::string,
                                   .default_value = "",
                                   .help = "Command to put before the program, with its words quoted as for a shell",
                                   .level = 1,
                                   .check = check_words};
constexpr Parameter chosen_ranks{.name = "ranks",
                                 .type = Parameter::Type::string,
                                 .default_value = "all",
                                 .help = "Ranks to start under the command: all, or a list such as 0,4-7",
                                 .level = 1,
                                 .check = [](std::string_view list) { parse_ranks(std::string(list)); }};
constexpr std::array parameters{prefix_command, chosen_ranks};

class Wrap final : public Odls {
 public:
  explicit Wrap(Context& context)
      : context_(context),
        prefix_(split_words(context.parameters().string(prefix_command))),
        ranks_(parse_ranks(context.parameters().string(chosen_ranks))) {}

  Refusal unavailable() override { return prefix_.empty() ? Refusal("odls_wrap_command is not set") : std::nullopt; }

  std::unique_ptr<Process> launch(RankLaunch launch, ExitHandler on_exit) override {
    auto& arguments = launch.command.arguments;
    if (ranks_.contains(launch.rank)) {
      arguments.insert(arguments.begin(), prefix_.begin(), prefix_.end());
      context_.log().at(verbosity::choice, "rank ", launch.rank, " runs as ", join(arguments, " "));
    }
    return context_.processes().spawn(launch.command, std::move(on_exit));
  }

 private:
  Context& context_;
  std::vector<std::string> prefix_;
  IdSet ranks_;
};

}  // namespace

MUSTER_COMPONENT(odls, wrap, Wrap, .priority = 50, .summary = "starts chosen ranks under a prefix command",
                 .parameters = parameters);
