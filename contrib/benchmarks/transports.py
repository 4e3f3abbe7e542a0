"""The speed of a link. transport_speed.cpp does the measuring, and also runs by itself on a real network."""
import json
import subprocess
from collections.abc import Iterator

import testhosts
from measure import Options, Row, figure


def links(options: Options) -> Iterator[Row]:
    """round trip and streaming time of a link between two hosts, on tcp and on pipe"""
    program = options.prefix / "lib/muster/muster-transport-speed"
    for transport in ("tcp", "pipe"):
        lines = subprocess.check_output([program, "--mca", "transport", transport, "ssh", *testhosts.up(1)], text=True)
        smallest, *_, largest = map(json.loads, lines.splitlines())
        yield figure(f"A link by {transport}: round trip of {smallest['bytes']} bytes", "us", smallest["round_trip_us"])
        yield figure(f"A link by {transport}: 1 GB in messages of 1 MiB", "ms", 1e6 / largest["megabytes_per_second"])
