"""What a batch reads and leaves behind."""
import json
from pathlib import Path


def write_jobs(*lines):
    Path("jobs").write_text("".join(f"{line}\n" for line in lines))
    return "jobs"


def in_turn(muster, *arguments, **options):
    """Runs a batch on one slot, so that its jobs keep their order."""
    return muster("batch", "-H", "localhost:1", *arguments, **options)


def records():
    return [json.loads(line) for line in Path("log").read_text().splitlines()]


def results_in(folder):
    return {str(file.relative_to(folder)): file.read_text() for file in Path(folder).rglob("*") if file.is_file()}
