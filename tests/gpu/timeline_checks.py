"""Runs the cases of the timeline program under `warpmeter time`, and judges each recording."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import combinations

import clock
import transcript
from profiler import Profiler
from programs import TIMELINE
from results import Results, differing
from timed_run import TimedRun

Problems = Iterator[str]


def nothing_more(run: TimedRun) -> Problems:
    yield from ()


def overlap(run: TimedRun) -> Problems:
    left, right = run.timed(1), run.timed(2)
    if len({launch["stream"] for launch in left + right}) != 2:
        yield "the launches are not in two streams"
    shared = sum(clock.shared_ns(a, b) for a in left for b in right)
    possible = sum(launch["duration_ns"] for launch in right)
    run.note(f"the streams overlap for {shared / 1e6:.1f} of {possible / 1e6:.1f} ms")
    if shared < 0.75 * possible:
        yield "the streams hardly overlap"


def graph_durations(run: TimedRun) -> Problems:
    for left, right, join in zip(run.timed(1), run.timed(2), run.timed(3)):
        if clock.shared_ns(left, right) < 0.75 * right["duration_ns"]:
            yield "parallel branches hardly overlap"
        if join["start_ns"] < max(clock.end(left), clock.end(right)) - clock.ORDER_SLACK_NS:
            yield "a node starts before one that it waits for has ended"


def one_clock(run: TimedRun) -> Problems:
    kernels, copies = run.timed(1), run.report["transfers"]
    if len(copies) != len(kernels):
        yield f"{len(copies)} copies beside {len(kernels)} kernels"
    for label, work in (("kernels", kernels), ("copies", copies)):
        yield from clock.within_calls(run, label, work)
    busy = sum(item["duration_ns"] for item in kernels + copies)
    idle = 100 * (1 - busy / (clock.end(copies[-1]) - kernels[0]["start_ns"]))
    if abs(run.report["gpu_idle_percent"] - idle) > 0.01:
        yield f"the GPU is said to idle {run.report['gpu_idle_percent']}%, not {idle:.2f}%"


def transfers(run: TimedRun) -> Problems:
    recorded = run.report["transfers"]
    made = Counter(run.printed("transfer"))
    yield from differing(made, Counter(f"{item['kind']} {item['bytes']}" for item in recorded))
    timed = [item for item in recorded if item["duration_ns"] is not None]
    yield from (
        f"{item['kind']} {item['bytes']} has no time" for item in recorded if item not in timed
    )
    yield from clock.within_calls(run, "transfers", timed)
    # The host waits a millisecond or more for these, and for nothing else.
    for item in (item for item in timed if item["bytes"] > 32 << 20):
        called, returned = clock.host_bounds(run.report["calls"], item)
        if item["duration_ns"] < 0.5 * (returned - called):
            yield f"{item['kind']} took {item['duration_ns']} ns, but the host {returned - called}"


def peak_memory(run: TimedRun) -> Problems:
    peak = int(run.printed("peak")[0])
    if run.report["peak_device_bytes"] != peak:
        yield f"the peak is {run.report['peak_device_bytes']} bytes, not {peak}"
    if not run.report["allocations"]:
        yield "no allocation is listed"


# The grids of the launches that each range holds.
RANGE_GRIDS = {
    "before_cuda": {1},
    "outer": {2, 3, 4},
    "inner": {3},
    "started": {4, 5},
    "registered": {5},
    "mark": set(),
}


def ranges(run: TimedRun) -> Problems:
    recorded = run.report["ranges"]
    yield from differing(Counter(list(RANGE_GRIDS)), Counter(item["text"] for item in recorded))
    for item in recorded:
        text, span = item["text"], item | {"duration_ns": item["duration_ns"] or 0}
        held = {
            launch["grid"][0]
            for launch in run.timed()
            if clock.shared_ns(span, launch) > 0.9 * launch["duration_ns"]
        }
        if held != RANGE_GRIDS.get(text):
            yield f"{text} holds the launches {sorted(held)}"
        if (item["domain"] == "library") != (text == "registered"):
            yield f"{text} is in the domain {item['domain']!r}"
        if text in ("outer", "inner", "registered") and item["depth"] != int(text == "inner"):
            yield f"{text} has depth {item['depth']}"
    by_text = {item["text"]: item for item in recorded}
    if len({by_text[text]["kind"] for text in ("outer", "started", "mark")}) != 3:
        yield "a pushed range, a started one and a mark are not of three kinds"
    if (
        not clock.end(by_text["inner"])
        <= by_text["mark"]["start_ns"]
        <= by_text["started"]["start_ns"]
    ):
        yield "the mark is not between its neighbours"


def stream_for_each_grid(run: TimedRun) -> Problems:
    pairs = {(launch["grid"][0], launch["stream"]) for launch in run.timed()}
    if any(a[0] == b[0] or a[1] == b[1] for a, b in combinations(pairs, 2)):
        yield f"grids and streams do not pair off: {sorted(pairs)}"


def threads(run: TimedRun) -> Problems:
    yield from stream_for_each_grid(run)
    thread_of = {call["call"]: call["thread"] for call in run.report["calls"]}
    pairs = {(launch["grid"][0], thread_of[launch["call"]]) for launch in run.timed()}
    if any(a[0] == b[0] or a[1] == b[1] for a, b in combinations(pairs, 2)):
        yield f"grids and threads do not pair off: {sorted(pairs)}"


def waited_for(run: TimedRun) -> Problems:
    yield from clock.within_calls(run, "kernels", run.timed())


def child_process(run: TimedRun) -> Problems:
    if len({launch["pid"] for launch in run.timed()}) != 2:
        yield "the launches are not of two processes"
    if clock.end(run.timed(1)[-1]) > run.timed(2)[0]["start_ns"]:
        yield "the child's kernels start before the parent's have ended"


@dataclass(frozen=True)
class Check:
    case: str
    judge: Callable[[TimedRun], Problems] = nothing_more
    options: tuple[str, ...] = ()
    only_grids: set[int] | None = None  # The others must not be timed.
    environment: dict[str, str] = field(default_factory=dict)


BY_EVENTS = {"WARPMETER_PROBES": "none"}

CHECKS = {
    "durations": Check("durations"),
    "durations_by_events": Check("durations", environment=BY_EVENTS),
    "overlap": Check("overlap", overlap),
    "overlap_by_events": Check("overlap", overlap, environment=BY_EVENTS),
    "graph_durations": Check("graph_durations", graph_durations),
    "one_clock": Check("one_clock", one_clock),
    "transfers": Check("transfers", transfers),
    "peak_memory": Check("peak_memory", peak_memory),
    "ranges": Check("ranges", ranges),
    "nvtx_include": Check(
        "ranges", options=("--nvtx-include", "outer"), only_grids=RANGE_GRIDS["outer"]
    ),
    "profile_from_start": Check(
        "profiler_switch", options=("--profile-from-start", "off"), only_grids={2, 4}
    ),
    "threads": Check("threads", threads),
    "per_thread_streams": Check("per_thread_streams", threads),
    "destroyed_stream": Check("destroyed_stream", stream_for_each_grid),
    "two_contexts": Check("two_contexts", waited_for),
    "device_reset": Check("device_reset", waited_for),
    "child_process": Check("child_process", child_process),
}
NAMES = (*CHECKS, "timeout")


def check_case(name: str, seconds: float, profiler: Profiler, results: Results) -> None:
    check, label = CHECKS[name], f"{TIMELINE.name}:{name}"
    command = [profiler.sandbox.programs / TIMELINE.name, check.case]
    timed = profiler.run("time", name, command, seconds, check.environment, check.options)
    if timed.failure:
        plain = profiler.sandbox.run(command, seconds)
        also = [] if plain.status == 0 else [f"also without warpmeter: {plain.describe()}"]
        results.judge(label, [timed.failure, *also])
        return
    run = TimedRun(transcript.parse(timed.outcome.stdout), timed.report)
    method = "events" if check.environment == BY_EVENTS else "stamps"
    results.judge_all(
        label,
        run.check_spins(method, check.only_grids),
        clock.after_calls(run),
        clock.in_stream_order(run),
        check.judge(run),
    )
    if run.notes:
        results.note(f"{label}: {'; '.join(run.notes)}")


def check_timeout(seconds: float, profiler: Profiler, results: Results) -> None:
    """The program would run for 20 s, in kernels of 10 ms."""
    command = [profiler.sandbox.programs / TIMELINE.name, "long_running"]
    timed = profiler.run("time", "timeout", command, seconds, options=("--timeout", "2"))
    problems = [timed.problem] if timed.problem else []
    if "done " in timed.outcome.stdout or not 2 <= timed.outcome.seconds < 6:
        problems.append(f"after {timed.outcome.seconds:.1f} s, {timed.outcome.describe()}")
    durations = [launch["duration_ns"] for launch in timed.launches]
    kept = sum(duration is not None for duration in durations)
    # A killed program takes with it the times that were not yet fetched.
    if kept == 0 or kept < len(durations) / 2:
        problems.append(f"only {kept} of {len(durations)} launches have a time")
    results.judge(f"{TIMELINE.name}:timeout", problems)


def check(names: list[str], seconds: float, profiler: Profiler, results: Results) -> None:
    """One at a time, since processes that share a GPU lengthen each other's kernels."""
    for name in names:
        if name == "timeout":
            check_timeout(seconds, profiler, results)
        else:
            check_case(name, seconds, profiler, results)
