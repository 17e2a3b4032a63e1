"""Real recordings of every released format version must keep opening, whole."""

import contextlib
import csv
import json
import sqlite3
from pathlib import Path

DEMO = Path(__file__).resolve().parents[2] / "examples" / "recordings" / "demo.wm"


def test_the_demo_of_format_1_holds_the_flops_that_its_kernels_must_do(shell):
    with contextlib.closing(sqlite3.connect(f"{DEMO.as_uri()}?mode=ro", uri=True)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
    launches = json.loads(shell.run("report", DEMO, "--format", "json").stdout)["launches"]
    flops = {launch["kernel"]: launch["metrics"]["flop_count_sp"] for launch in launches}
    assert flops == {"saxpy": 2 * 1_000_000, "collatz": 0, "tiled_product": 2 * 256**3}


def test_every_view_of_format_1_can_be_reported(shell):
    for rows, expected in [("launch", "collatz"), ("opcode", "FFMA"), ("instruction", "EXIT")]:
        assert expected in shell.run("report", DEMO, "--by", rows, "--format", "csv").stdout


def test_the_timeline_of_format_1_links_each_kernel_to_the_call_before_it(shell):
    timeline = DEMO.with_name("demo-timeline.wm")
    report = json.loads(shell.run("report", timeline, "--format", "json").stdout)
    calls = {call["call"]: call for call in report["calls"]}
    launches = report["launches"]
    assert [launch["kernel"] for launch in launches] == ["saxpy", "collatz", "tiled_product"]
    for launch in launches:
        assert launch["timed_by"] == "stamps" and launch["duration_ns"] > 0
        assert calls[launch["call"]]["name"] == "cuLaunchKernel"
        assert calls[launch["call"]]["start_ns"] < launch["start_ns"]
    assert {"HtoD", "DtoH"} <= {transfer["kind"] for transfer in report["transfers"]}


def test_the_trace_of_format_1_unpacks_to_the_addresses_that_its_kernel_made(shell):
    """The case `patterns` of tests/gpu/traffic/accesses.cu, from an H200."""
    trace = DEMO.with_name("patterns-trace.wm")
    listing = shell.run("report", trace, "--accesses", "--format", "csv").stdout
    rows = list(csv.DictReader(listing.splitlines()))
    assert len(rows) == 8952
    loads = [row for row in rows if (row["launch"], row["line"]) == ("0", "32")]
    addresses = sorted(int(word, 16) for row in loads for word in row["addresses"].split())
    elements = sorted(64 * block + thread for block in range(12) for thread in range(128))
    assert addresses == [addresses[0] + 4 * element for element in elements]
