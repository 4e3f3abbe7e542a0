#include "runtime/cli/output/format.hpp"

#include <fmt/format.h>

#include <array>
#include <ctime>
#include <span>

#include "framework/toolbox/words.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

const char* name_of(protocol::Stream stream) { return stream == protocol::Stream::out ? "stdout" : "stderr"; }

std::string timestamp() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  std::tm parts{};
  ::gmtime_r(&now.tv_sec, &parts);
  std::array<char, 32> text{};
  const std::string_view seconds(text.data(), std::strftime(text.data(), text.size(), "%FT%T", &parts));
  return fmt::format("{}.{:03}Z", seconds, now.tv_nsec / 1'000'000);
}

std::string readable_time(Duration time) {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(time).count();
  // Rounded down, so that 59.99 s is not shown as 60.0s.
  const auto in_tenths = [time](Duration unit) { return static_cast<double>(time * 10 / unit) / 10; };
  if (seconds < 1) return fmt::format("{:.1f}ms", in_tenths(std::chrono::milliseconds(1)));
  if (seconds < 60) return fmt::format("{:.1f}s", in_tenths(std::chrono::seconds(1)));
  if (seconds < 3600) return fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
  return fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
}

Error account_of(const protocol::client::Restarting& restarting) {
  constexpr std::size_t most_named = 8;
  std::string words = concat(restarting.why.what(), "; restart ", restarting.count, " of ", restarting.most);
  for (const auto& [host, spare, was_lost] :
       std::span(restarting.replaced).first(std::min(restarting.replaced.size(), most_named)))
    words += concat("; ", spare, " replaces ", host, was_lost ? ", which is lost" : ", where the job has failed twice");
  return Error(restarting.replaced.size() > most_named ? words + "; ..." : words);
}

std::string usage_table(const protocol::client::JobUsage& usage) {
  const auto row = [](const char* name, const protocol::Spread& spread, auto show) -> std::vector<std::string> {
    const bool stands_out = spread.most - spread.least > spread.median / 20;
    return {name, show(spread.least), show(spread.median), show(spread.most),
            stands_out
                ? concat("rank ", spread.outlier, " on ", spread.outliers_host, " (", show(spread.outliers_value), ')')
                : "-"};
  };
  const auto time = [](std::uint64_t microseconds) { return readable_time(Duration(microseconds)); };
  return table(
      {{concat("job ", usage.job, ", ", wording::counted(usage.ranks, "rank")), "LEAST", "MEDIAN", "MOST", "OUTLIER"},
       row("CPU time", usage.cpu_microseconds, time),
       row("peak memory", usage.peak_bytes, wording::size)});
}

std::string waterfall(const std::vector<protocol::client::Stage>& stages) {
  constexpr std::int64_t width = 36;
  Duration first = Duration::max();
  Duration last{};
  for (const auto& stage : stages) {
    first = std::min(first, stage.whole.start);
    last = std::max({last, stage.whole.end, stage.slowest.start});
  }
  const auto draw = [&](std::string& bar, protocol::client::Period period, char mark) {
    const auto column_of = [&](Duration time) { return (time - first) * width / (last - first + Duration(1)); };
    const auto end = std::min(column_of(period.start + period.length()), width - 1);
    for (auto column = column_of(period.start); column <= end; ++column) bar[column] = mark;
  };
  std::vector<std::vector<std::string>> rows{{"STAGE", "BEGAN", "ENDED", "", "SLOWEST", "TOOK"}};
  for (const auto& stage : stages) {
    std::string bar(width, '.');
    draw(bar, stage.whole, '=');
    draw(bar, stage.slowest, '#');
    const Duration began = stage.whole.start - first;
    rows.push_back({stage.name, readable_time(began), readable_time(began + stage.whole.length()), bar,
                    stage.slowest_host, readable_time(stage.slowest.length())});
  }
  return table(std::move(rows));
}

}  // namespace muster::cli
