"""What the PMIx tests share."""


def servers(baseline):
    return [process for process in baseline.new_processes() if process.argv[0].endswith("/muster-pmix")]


def scripted(calls, *scripts):
    """The programs of a job that has one rank for each script."""
    return [word for script in scripts for word in (":", "-n", 1, calls, *script.split())][1:]


def said_by(rank, result, call=""):
    """A rank's lines about one call, or all, in a job that ran with -l."""
    prefix = f"[{rank}] "
    return [line.removeprefix(prefix) for line in result.stdout.splitlines() if line.startswith(prefix + call)]
