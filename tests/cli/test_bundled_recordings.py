"""Real recordings of every released format version must keep opening, whole."""

import contextlib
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
