"""Checks that the GPU's work and the host's calls lie on one clock."""

from __future__ import annotations

from collections.abc import Iterator

from timed_run import TimedRun

HOST_SLACK_NS = 5000
# Between two times of the GPU. Stamps and events are brought to the host's clock separately.
ORDER_SLACK_NS = 2000


def end(item: dict) -> int:
    return item["start_ns"] + item["duration_ns"]


def shared_ns(one: dict, other: dict) -> int:
    return max(0, min(end(one), end(other)) - max(one["start_ns"], other["start_ns"]))


def name_of(item: dict) -> str:
    return item.get("kernel") or item["kind"]


def call_of(calls: list[dict], item: dict) -> dict:
    """Each process numbers its own calls."""
    for call in calls:
        if call["call"] == item["call"] and call.get("pid") in (None, item.get("pid")):
            return call
    raise LookupError(f"the call of {name_of(item)} is not recorded")


def host_bounds(calls: list[dict], item: dict) -> tuple[int, int]:
    """When the work was asked for, and when the next wait for it returned."""
    called = call_of(calls, item)["start_ns"]
    waits = [call for call in calls if "Synchronize" in call["name"] and call["start_ns"] > called]
    if not waits:
        raise LookupError(f"no wait is recorded after {name_of(item)}")
    return called, min(map(end, waits))


def after_calls(run: TimedRun) -> Iterator[str]:
    calls = run.report["calls"]
    leads = [call_of(calls, launch)["start_ns"] - launch["start_ns"] for launch in run.timed()]
    early = [lead for lead in leads if lead > HOST_SLACK_NS]
    if early:
        yield f"{len(early)} kernels start before their call, by up to {max(early)} ns"


def within_calls(run: TimedRun, label: str, work: list[dict]) -> Iterator[str]:
    """For work that the program waits for before it waits for anything else."""
    bounds = [host_bounds(run.report["calls"], item) for item in work]
    margins = {
        "start after the call": [item["start_ns"] - at for item, (at, _) in zip(work, bounds)],
        "end before the wait": [at - end(item) for item, (_, at) in zip(work, bounds)],
    }
    for what, values in margins.items():
        wrong = [index for index, value in enumerate(values) if value < -HOST_SLACK_NS]
        if wrong:
            yield (
                f"{len(wrong)} of {len(work)} {label} do not {what}, by up to {-min(values)} ns; "
                f"the first is number {wrong[0]}"
            )
    least = " and ".join(f"{what} by {min(values)}" for what, values in margins.items())
    run.note(f"{label} {least} ns or more")


def in_stream_order(run: TimedRun) -> Iterator[str]:
    last: dict[tuple, dict] = {}
    overlaps = []
    for launch in run.timed():
        key = (launch["pid"], launch["stream"])
        before, last[key] = last.get(key), launch
        # The nodes of one replay may run side by side.
        if before and not (
            launch["graph_launch"] and launch["graph_launch"] == before["graph_launch"]
        ):
            overlaps.append(end(before) - launch["start_ns"])
    wrong = [overlap for overlap in overlaps if overlap > ORDER_SLACK_NS]
    if wrong:
        yield f"{len(wrong)} kernels overlap the last of their stream, by up to {max(wrong)} ns"
