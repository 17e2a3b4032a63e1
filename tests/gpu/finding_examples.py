"""What the findings of each example must be, on a GPU and in its bundled recording."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "faults"
HOST_FAULTS = ("launch_bound", "pageable_copies", "needless_synchronising")
FAULTS = (
    "uncoalesced_access",
    "bank_conflicts",
    "divergence",
    "spills",
    "accidental_fp64",
    "contended_atomics",
    "low_occupancy",
    "small_grid",
    *HOST_FAULTS,
)


def marked_line(name: str) -> int:
    lines = (EXAMPLES / f"{name}.cu").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith("// fault"))


def fault_problems(name: str, report: dict) -> Iterator[str]:
    kinds = [finding["kind"] for finding in report["findings"]]
    if kinds != [name]:
        yield f"the findings are {kinds}"
        return
    finding = report["findings"][0]
    if name in HOST_FAULTS:
        if (finding["range"], finding["line"]) != ("work", None):
            yield f"it names the range {finding['range']} and the line {finding['line']}"
        return
    place = (Path(finding["file"] or "").name, finding["line"])
    if place != (f"{name}.cu", marked_line(name)):
        yield f"it names {place}, not line {marked_line(name)}"
    time = sum(run["duration_ns"] for run in report["launches"])
    if not 0 < finding["estimated_saving_ns"] < time:
        yield f"it would save {finding['estimated_saving_ns']} of {time} ns"


def no_findings(report: dict) -> Iterator[str]:
    for finding in report["findings"]:
        yield f"a false alarm: {finding['kind']}: {finding['evidence']}"
