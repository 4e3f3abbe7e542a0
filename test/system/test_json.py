"""The fields of every JSON document are public: none may go or change its type, and docs/json.md names each."""
import json
from pathlib import Path

import pytest

import harness
from standing import Dvm

ERROR = {"place": str, "cause": str, "remedy": str}
NULL = type(None)
EVIDENCE = {"job": int, "rank": int, "pid": int, "peak_bytes": int, "core": NULL, "failed_after": []}
FRAME = {"function": str, "file": NULL, "line": NULL, "module": str}
GROUP = {"job": int, "ranks": [int], "hosts": [str], "pid": int, "state": str, "waits_for": NULL, "frames": [FRAME],
         "note": NULL}
PAGE = (harness.SOURCE / "docs/json.md").read_text()


def shape_of(value):
    """The types in place of the values. A list stands for its first item."""
    if isinstance(value, dict):
        assert [field for field in value if f"`{field}`" not in PAGE and f"`{field}[]`" not in PAGE] == []
        return {field: shape_of(each) for field, each in value.items()}
    return [shape_of(each) for each in value[:1]] if isinstance(value, list) else type(value)


def shapes_of_events(text):
    shapes = {}
    for event in map(json.loads, text.splitlines()):
        shape = shape_of(event)
        assert [shape.pop(field) for field in ("event", "time", "job")] == [str, str, int]
        assert f"`{event['event']}`" in PAGE
        shapes[event["event"]] = shape
    return shapes


@pytest.fixture
def busy_dvm(muster):
    """Its one slot is taken by job 1."""
    dvm = Dvm(muster, "busy")
    dvm("start", "-H", "localhost:1")
    dvm.await_ranks(dvm.detach("sleep", 600), 1)
    yield dvm
    dvm("stop")


def test_the_plan(muster):
    plan = muster.run("--dry-run", "--json", "--topology", "core:2 pu:1", "-H", "a", "--bind-to", "core", "true").stdout
    assert shape_of(json.loads(plan)) == {"ranks": [{"rank": int, "host": str, "pus": str, "gpus": [], "nic": NULL}],
                                          "launch_message_bytes": int}


def test_a_job_s_events(muster):
    events = muster.run("--json", "--timing", "--keep-going", "-n", 1, "sh", "-c", "echo a; exit 3", status=3).stdout
    shapes = shapes_of_events(events)
    stage, = shapes.pop("timing")["stages"]
    assert stage.pop("slowest_host") in (str, NULL)
    assert stage == {"name": str, "start_seconds": float, "end_seconds": float, "slowest_seconds": float}
    assert shapes == {"accepted": {},
                      "started": {"size": int, "hosts": [str], "restart_count": int},
                      "output": {"rank": int, "host": str, "stream": str, "text": str},
                      "rank_failed": {"ranks": [int], "status": int, "error": ERROR, "evidence": EVIDENCE},
                      "finished": {"status": int, "error": ERROR, "evidence": EVIDENCE}}


def test_the_events_of_stacks_and_usage(muster):
    def spread(kind):
        return {"min": kind, "median": kind, "max": kind, "outlier": {"rank": int, "host": str, "value": kind}}
    events = muster.run("--json", "--usage", "--stall-timeout", 0.5, "-n", 1, "sleep", 600, status=124).stdout
    shapes = shapes_of_events(events)
    assert shapes["usage"] == {"size": int, "cpu_seconds": spread(float), "peak_bytes": spread(int)}
    assert shapes["stacks"] == {"groups": [{**GROUP, "threads": []}]}


def test_the_event_of_a_restart(muster):
    events = muster.run("--json", "--max-restarts", 1, "-n", 1, "false", status=1).stdout
    assert shapes_of_events(events)["restarting"] == {"status": int, "error": ERROR, "restart_count": int,
                                                      "replaced": [], "evidence": EVIDENCE}


def test_a_dvm_s_listings_and_the_event_of_a_queued_job(busy_dvm):
    rank = {"rank": int, "host": str, "state": str, "pid": int, "seconds": float, "cpu_seconds": float,
            "peak_bytes": int, "status": NULL, "gpus": []}
    assert shape_of(json.loads(busy_dvm("ps", "--json").stdout)) == {
        "jobs": [{"job": int, "state": str, "command": str, "waits_for": NULL, "seconds": float, "restart_count": int,
                  "status": NULL, "batch": NULL, "ranks": [rank]}], "batches": []}
    assert shape_of(json.loads(busy_dvm("hosts", "--json").stdout)) == {
        "hosts": [{"host": str, "state": str, "slots": int, "busy_slots": int, "cores": int, "pid": int,
                   "gpus": int, "busy_gpus": int, "reason": NULL}]}

    queued = busy_dvm.start("run", "--json", "printf", r"\377")
    queued.wait_for('"queued"')
    busy_dvm("kill", 1)
    shapes = shapes_of_events(queued.finish().stdout)
    assert shapes["queued"] == {"waits_for": str}
    assert shapes["output"] == {"rank": int, "host": str, "stream": str, "base64": str}
    assert shapes["finished"] == {"status": int, "error": NULL, "evidence": NULL}


def test_a_full_report_of_stacks(busy_dvm):
    [group] = shape_of(json.loads(busy_dvm("stacks", "--full", "--json").stdout))["groups"]
    [threads] = group.pop("threads")
    assert (set(group), set(threads.pop("frames")[0]), threads) == (set(GROUP), set(FRAME), {"name": str, "count": int})


def test_the_report_of_check(muster):
    assert shape_of(json.loads(muster("check", "--json", "-H", "nowhere", status=125).stdout)) == {
        "results": [{"hosts": [str], "failed_step": str, "detail": str, "remedy": str}], "warnings": []}


def test_a_batch_s_log(muster):
    muster("batch", "--log", "log", "-", input="false\n", status=1)
    assert shape_of(json.loads(Path("log").read_text())) == {
        "version": int, "line": int, "command": str, "attempt": int, "status": int, "time": str, "seconds": float,
        "error": ERROR, "job": int, "hosts": [str], "cpu_seconds": float, "peak_bytes": int, "output": NULL}


def test_info(muster):
    component = {"name": str, "version": str, "priority": int, "summary": str, "file": NULL, "state": str,
                 "reason": str, "built_in": bool, "replaces_installed": bool, "failed_replacement": NULL}
    parameter = {"name": str, "framework": str, "component": str, "value": str, "source": str, "place": NULL,
                 "default": str, "type": str, "range": str, "choices": [], "level": int, "help": str, "synonyms": [],
                 "deprecated_synonyms": [], "options": []}
    assert shape_of(json.loads(muster("info", "--json", "--param", "grpcomm", "ring").stdout)) == {
        "version": str, "abi_version": int, "search_path": [str],
        "frameworks": [{"name": str, "summary": str, "components": [component]}], "parameters": [parameter]}
