// The daemon's small parts, on real pipes and processes.
#include <csignal>

#include "runtime/daemon/system/line_reader.hpp"
#include "runtime/job/rank_environment.hpp"
#include "runtime/job/verdict.hpp"
#include "runtime/protocol/tree.hpp"
#include "test/support/check.hpp"
#include "test/support/sandbox.hpp"

namespace muster::test::daemon_parts {
namespace {

/// Shows each block that a LineReader passes on, with a | after it.
struct ReadPipe {
  explicit ReadPipe(bool show_unfinished)
      : reader(box.loop(), std::move(pipe.read), {.show_unfinished = show_unfinished},
               {[] { return SIZE_MAX; }, [this](const Buffer& lines) { seen += concat(lines.view(), '|'); }, [] {}}) {}

  void write(std::string_view text) {
    CHECK_EQUAL(::write(pipe.write.get(), text.data(), text.size()), static_cast<ssize_t>(text.size()));
    box.loop().turn(false);
  }

  Sandbox box;
  Pipe pipe = Pipe::open();
  std::string seen;
  daemon::LineReader reader;
};

TEST(line_reader_passes_whole_lines_and_the_rest_at_the_end) {
  ReadPipe pipe(false);
  for (const char* text : {"on", "e\ntwo\nthr", "ee\r50%", "!"}) pipe.write(text);
  CHECK_EQUAL(pipe.seen, "one\ntwo\n|three\r|");
  pipe.reader.drain();
  pipe.box.run_until([&] { return pipe.reader.ended(); });
  CHECK_EQUAL(pipe.seen, "one\ntwo\n|three\r|50%!|");
}

TEST(line_reader_shows_a_prompt_where_it_may) {
  ReadPipe pipe(true);
  pipe.write("name? ");
  pipe.box.run_until([&] { return pipe.seen == "name? |"; });
}

TEST(line_reader_cuts_a_line_at_its_limit) {
  ReadPipe pipe(false);
  const std::string block(4096, 'x');
  for (std::size_t size = block.size(); size < daemon::LineReader::longest_line; size += block.size())
    pipe.write(block);
  CHECK_EQUAL(pipe.seen.size(), 0U);
  pipe.write(block);
  CHECK_EQUAL(pipe.seen.size(), daemon::LineReader::longest_line + 1);
}

TEST(verdict_never_lets_an_abort_look_like_success) {
  CHECK_EQUAL(verdict::on_abort("a.out", 256, "").status(), 1);
  CHECK_EQUAL(verdict::on_abort("a.out", 806968079, "").status(), 15);
  CHECK_EQUAL(verdict::on_abort("a.out", -1, "").status(), 255);
}

TEST(rank_environment_drops_an_outer_launchers_variables_only) {
  const Environment outer{
      {"PMIX_RANK=3", "PMIX_MCA_gds=hash", "PMI_FD=5", "OMPI_MCA_ess=pmi", "OMPI_MCA_pml=ob1", "A=1"}};
  CHECK_EQUAL(join(without_outer_launcher(outer).entries, " "), "PMIX_MCA_gds=hash OMPI_MCA_pml=ob1 A=1");
}

TEST(briefing_of_another_release_is_refused_by_name) {
  auto read = [](std::size_t size) { return concat("muster 99.1 4", std::string(size, ' ')).substr(0, size); };
  CHECK_CONTAINS(ERROR_OF(protocol::read_briefing(read)).what(), "the launcher is muster 99.1");
}

TEST(children_get_no_ignored_signal_and_no_stray_descriptor) {
  Sandbox box;
  const Descriptor stray(::open("/dev/null", O_RDONLY));  // NOLINT(android-cloexec-open): the point of the test
  const auto script = concat("test -e /proc/self/fd/", stray.get(), " || kill -PIPE $$");
  std::optional<Exit> ending;
  const auto child = box.services.processes.spawn({{"sh", "-c", script}}, [&](const Exit& exit) { ending = exit; });
  box.run_until([&] { return ending.has_value(); });
  CHECK_EQUAL(ending.value_or(Exit{}).signal, SIGPIPE);
}

TEST(children_that_a_component_forked_itself_are_reaped) {
  Sandbox box;
  const pid_t forked = ::fork();
  if (forked == 0) ::_exit(7);
  std::optional<Exit> ending;
  const auto child = box.services.processes.adopt(forked, [&](const Exit& exit) { ending = exit; });
  box.run_until([&] { return ending.has_value(); });
  CHECK_EQUAL(ending.value_or(Exit{}).code, 7);
}

TEST(children_need_a_program) {
  CHECK_CONTAINS(ERROR_OF(Sandbox().services.processes.spawn({}, {})).what(), "no words");
}

}  // namespace
}  // namespace muster::test::daemon_parts
