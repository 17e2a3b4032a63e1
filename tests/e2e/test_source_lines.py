"""Source lines from a real cubin, through the real agent."""

import json
from pathlib import Path

import pytest
from harness import WARPMETER, WARPS, output_of

SOURCE = Path(__file__).with_name("kernels.cu")


@pytest.fixture(scope="module")
def with_lines(images):
    path = images.folder / "lines"
    output_of("nvcc", "-cubin", "-arch=sm_90", "-lineinfo", SOURCE, "-o", path)
    images["lines"] = path
    return "lines"


@pytest.mark.parametrize("mode", ["count", "trace"])
def test_a_store_is_charged_to_its_line(machine, with_lines, length, mode):
    options = ["-m", "all"] if mode == "count" else []
    run = machine.profile(
        machine.load(with_lines), "function=fill", "launch", options=options, mode=mode
    )
    report = json.loads(
        output_of(WARPMETER, "report", run.recording, "--source", "--format", "json")
    )
    source = report["kernels"][0]["source"]
    (file,) = source["files"]
    assert (file["path"], file["state"], source["instructions"]) == (str(SOURCE), "matches", [])
    text = SOURCE.read_text().splitlines()
    assert all(line["text"] == text[line["line"] - 1] for line in file["lines"])
    (store,) = [line for line in file["lines"] if "global_requests" in (line["costs"] or {})]
    assert "] = " in store["text"]
    if mode == "count":
        assert source["total"]["warps"] == WARPS * length["fill"]
