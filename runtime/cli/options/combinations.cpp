#include "runtime/cli/options/combinations.hpp"

#include "runtime/cli/options/hints.hpp"

namespace muster::cli {

namespace {

void refuse_if(const CommandLine& line, bool holds, const char* cause) {
  if (holds) throw usage_error(cause, help_hint(line.verb));
}

void check_dvm(const CommandLine& line) {
  refuse_if(line, !line.after.empty() && !line.uses_dvm(), "--after needs --dvm or --detach");
  refuse_if(line, !line.after.empty() && line.dry_run, "--after does not go with --dry-run");
  refuse_if(line, (line.verb == Verb::grow || line.verb == Verb::drain) && !line.programs.front().names_hosts(),
            "no host was named; give -H HOST,... or --hostfile FILE");
  refuse_if(line, !line.topology.empty() && (!line.dry_run || !line.dvm.empty()),
            "--topology needs --dry-run, and no --dvm");
  refuse_if(line, line.detach && (line.dry_run || line.json || line.events == "-"),
            "--detach does not go with --dry-run, --json or --events -");
  refuse_if(line, line.run != 0 && !line.dvm.empty(), "--run and --dvm exclude each other");
  refuse_if(line, line.verb == Verb::batch && line.uses_dvm() && line.programs.front().names_hosts(),
            "a batch on a DVM, by --dvm, --detach or MUSTER_DVM, uses that DVM's hosts; name hosts on the lines that "
            "need them");
}

void check_streams(const CommandLine& line) {
  refuse_if(line, line.json && !line.dry_run && !line.events.empty(), "--json does not go with --events");
  refuse_if(line, line.json && line.info.parsable, "--json and --parsable exclude each other");
  const protocol::StreamOptions& streams = line.job.streams;
  refuse_if(line, streams.interactive && streams.input != protocol::StreamOptions::Input::one_rank,
            "--interactive needs --stdin to name one rank");
  refuse_if(line, streams.interactive && (line.detach || line.style.only_to_files),
            "--interactive does not go with --detach, or with output that goes only to files");
  const OutputStyle& style = line.style;
  const bool marks_lines = style.tag != OutputStyle::Tag::none || style.timestamps || !style.prefix.empty();
  refuse_if(line,
            style.holding == OutputStyle::Holding::folded &&
                (marks_lines || streams.interactive || (line.json && !line.dry_run) || line.events == "-"),
            "--fold-output does not go with --interactive or --json, or with an option that marks each line");
}

void check_batch(const CommandLine& line) {
  refuse_if(line,
            !line.batch.name.empty() || !line.batch.after.empty() || (line.verb == Verb::run && line.batch.uses_shell),
            "--name, --after and --shell are for the lines of a batch, and not of an app file");
  refuse_if(line, line.batch.resume && line.batch.log.empty(), "--resume needs --log FILE");
}

void check_joining(const CommandLine& line) {
  const JoinOptions& joining = line.joining;
  const bool is_joining = line.verb == Verb::join || joining.workers > 0 || !joining.group.empty() ||
                          joining.port != JoinOptions::default_port;
  refuse_if(line, is_joining && joining.key_file.empty(), "joining needs --key-file FILE");
  refuse_if(line, line.verb == Verb::join && joining.head.empty() == joining.group.empty(),
            "`muster join` needs either --head or --multicast");
  refuse_if(line, !joining.interface.empty() && joining.group.empty(), "--interface needs --multicast");
}

}  // namespace

void check_combination(const CommandLine& line) {
  check_dvm(line);
  check_streams(line);
  check_batch(line);
  check_joining(line);
}

}  // namespace muster::cli
