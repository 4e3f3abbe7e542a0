#include "runtime/cli/batch/counts.hpp"

#include "runtime/cli/output/format.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

std::string BatchCounts::progress_bar(Duration elapsed) const {
  constexpr std::size_t width = 30;
  const std::size_t run = succeeded + failed + skipped;
  std::string bar((done_before + run) * width / std::max<std::size_t>(total, 1), '#');
  bar.resize(width, '.');
  std::string text = concat('[', bar, "] ", done_before + run, '/', total);
  if (failed > 0) text += concat(", ", failed, " failed");
  if (run > 0) {
    const Duration left =
        elapsed / static_cast<Duration::rep>(run) * static_cast<Duration::rep>(total - done_before - run);
    text += concat(", about ", readable_time(left), " left");
  }
  return text;
}

std::string BatchCounts::summary(Duration elapsed) const {
  std::string text =
      concat("muster: ", wording::counted(total, "job"), " in ", readable_time(elapsed), ": ", succeeded, " succeeded");
  if (done_before > 0) text += concat(", ", done_before, " had succeeded before");
  if (const auto rest = total - done_before - succeeded - failed - skipped; rest > 0)
    text += concat(", ", rest, " did not finish");
  if (skipped > 0) text += concat(", ", skipped, " skipped");
  if (failed > 0) text += concat(", ", failed, " failed (", wording::numbered("line", failed_lines), ')');
  return text + '\n';
}

std::optional<Error> BatchCounts::failure() const {
  constexpr int some_jobs_failed = 1;
  if (failed == 0) return std::nullopt;
  return Error(
      concat(failed, " of ", wording::counted(total, "job"), " failed (", wording::numbered("line", failed_lines), ')'),
      {}, some_jobs_failed);
}

}  // namespace muster::cli
