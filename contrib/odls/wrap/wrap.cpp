// Starts chosen ranks under a prefix command, such as valgrind, numactl or a container runner.
#include <array>
#include <charconv>
#include <limits>
#include <muster/odls.hpp>
#include <muster/shell.hpp>

namespace {

using namespace muster;

constexpr Parameter prefix_command{.name = "command",
                                   .type = Parameter::Type::string,
                                   .default_value = "",
                                   .help = "Command to put before the program, with its words quoted as for a shell",
                                   .level = 1};
constexpr Parameter chosen_ranks{.name = "ranks",
                                 .type = Parameter::Type::list,
                                 .default_value = "all",
                                 .help = "Ranks to start under the command: all, or a list such as 0,4-7",
                                 .level = 1};
constexpr std::array parameters{prefix_command, chosen_ranks};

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
    throw usage_error(concat("odls_wrap_ranks: '", text, "' is neither a rank nor a range"),
                      "give a list such as 0,4-7");
  return {*first, *last + 1};
}

std::vector<std::string> parse_prefix(const std::string& text) {
  try {
    return split_words(text);
  } catch (const Error& error) {
    throw error.at("odls_wrap_command");
  }
}

class Wrap final : public Odls {
 public:
  explicit Wrap(Context& context)
      : context_(context), prefix_(parse_prefix(context.parameters().string(prefix_command))) {
    for (const auto& item : context.parameters().list(chosen_ranks)) ranks_.insert(parse_range(item));
  }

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
