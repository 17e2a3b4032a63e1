"""Runs the graph cases plain and in each mode, and judges each. See graphs/steps.h."""

from __future__ import annotations

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import clock
import transcript
from profiler import Profiler, unmeasured, unstamped
from programs import GRAPHS
from results import Results
from transcript import Case, Launch

MARKER = "case_begins"
# These depend on which lines are sampled, and on the order in which warps happen to run.
MODELLED = re.compile("dram_|l2_|hit_rate|footprint")


def split_by_case(launches: list[dict]) -> list[list[dict]]:
    starts = [index for index, launch in enumerate(launches) if launch["kernel"] == MARKER]
    return [launches[start + 1 : stop] for start, stop in zip(starts, [*starts[1:], None])]


def brief(names: list[str]) -> str:
    runs = [(name, len(list(same))) for name, same in groupby(names)]
    shown = " ".join(name if count == 1 else f"{count}x{name}" for name, count in runs[:12])
    return f"{len(names)} launches ({shown}{' ...' if len(runs) > 12 else ''})"


def setup_of(launch: Launch) -> tuple[str, int, int]:
    return launch.kernel, launch.arithmetic["grid"], launch.arithmetic["rounds"]


def counts_of(record: dict) -> dict:
    counts = {name: value for name, value in record["metrics"].items() if not MODELLED.search(name)}
    trace = record.get("trace")
    return counts | ({"accesses": trace["accesses"], **trace["traffic"]} if trace else {})


def check_counts(pairs: list[tuple[Launch, dict]]) -> Iterator[str]:
    direct = {setup_of(one): record for one, record in pairs if "replay" not in one.arithmetic}
    for launch, record in pairs:
        wanted, counted = counts_of(direct[setup_of(launch)]), counts_of(record)
        if record["skipped"] is None and counted != wanted:
            wrong = [name for name in wanted | counted if counted.get(name) != wanted.get(name)]
            shown = "inst_executed" if "inst_executed" in wrong else wrong[0]
            yield (
                f"{setup_of(launch)} differs from a direct launch in {len(wrong)} metrics: "
                f"{shown} {counted.get(shown)}, not {wanted.get(shown)}"
            )


def check_times(pairs: list[tuple[Launch, dict]], calls: list[dict]) -> Iterator[str]:
    timed = [record for _, record in pairs if record["duration_ns"] is not None]
    for record in timed:
        call = clock.call_of(calls, record)
        if record["start_ns"] < call["start_ns"] - clock.HOST_SLACK_NS:
            yield f"{record['kernel']} starts before its call"
        if ("GraphLaunch" in call["name"]) != bool(record["graph_launch"]):
            yield f"{record['kernel']} is said to come from {call['name']}"

    replays = [list(nodes) for _, nodes in groupby(timed, lambda record: record["graph_launch"])]
    ends: dict[int, int] = {}
    for nodes in (nodes for nodes in replays if nodes[0]["graph_launch"]):
        stream, start = nodes[0]["stream"], min(node["start_ns"] for node in nodes)
        if start < ends.get(stream, start) - clock.ORDER_SLACK_NS:
            yield "a replay starts before the last in its stream has ended"
        ends[stream] = max(map(clock.end, nodes))
    if len(
        {(record["kernel"], record["start_ns"], record["duration_ns"]) for record in timed}
    ) < len(timed):
        yield "two launches have the very same times"


def check_case(mode: str, case: Case, records: list[dict], report: dict) -> Iterator[str]:
    why_unmeasured = unstamped if mode == "time" else partial(unmeasured, mode)
    if any(line.startswith("body ") for line in case.output):
        announced = {launch.kernel for launch in case.launches}
        others = [record for record in records if record["kernel"] not in announced]
        if not others and not report["recordings"][0]["notices"]:
            yield "nothing tells of the conditional node's body"
        for setter in (line.split()[1] for line in case.output if line.startswith("setter ")):
            whys = [why_unmeasured(record) for record in others if record["kernel"] == setter]
            yield from (f"{setter}: {why}" for why in whys or ["not recorded"] if why)
        records = [record for record in records if record["kernel"] in announced]

    wanted = [f"{launch.kernel}/{launch.arithmetic['grid']}" for launch in case.launches]
    found = [f"{record['kernel']}/{(record['grid'] or [None])[0]}" for record in records]
    if wanted != found:
        yield f"recorded {brief(found)}, not {brief(wanted)}"
        yield from (f"skipped: {record['skipped']}" for record in records if record["skipped"])
        return

    pairs = list(zip(case.launches, records))
    numbers = {
        (one.arithmetic.get("replay", 0), record["graph_launch"] or 0) for one, record in pairs
    }
    replays, graph_launches = map(set, zip(*numbers))
    if (0, 0) not in numbers or not len(numbers) == len(replays) == len(graph_launches):
        yield f"replays and graph_launch do not pair off: {sorted(numbers)[:8]}"
    for launch, record in pairs:
        why = why_unmeasured(record)
        excused = record["skipped"] or record.get("timed_by") == "events"
        if why and not (excused and launch.arithmetic.get("may_skip")):
            yield f"{launch.kernel}: {why}"
    yield from check_times(pairs, report["calls"]) if mode == "time" else check_counts(pairs)


@dataclass
class Runner:
    seconds: float
    jobs: int
    profiler: Profiler
    results: Results

    def run(self, cases: list[str], modes: list[str]) -> None:
        plain: dict[str, Case] = {}
        self.together_or_apart(lambda some: self.run_plain(some, plain), cases)
        for mode in modes if plain else ():
            self.together_or_apart(
                lambda some, mode=mode: self.run_profiled(mode, some, plain), list(plain)
            )

    def together_or_apart(self, attempt, cases: list[str]) -> None:
        """One process is quickest; if it fails, one for each case shows whose fault that is."""
        if not attempt(cases) and len(cases) > 1:
            with ThreadPoolExecutor(self.jobs) as pool:
                list(pool.map(lambda case: attempt([case]), cases))

    def command(self, cases: list[str]) -> list:
        return [self.profiler.sandbox.programs / GRAPHS.name, *cases]

    def fail(self, mode: str, cases: list[str], problem: str) -> bool:
        self.results.judge(f"{mode} graphs:{cases[0] if len(cases) == 1 else '*'}", [problem])
        return False

    def run_plain(self, cases: list[str], plain: dict[str, Case]) -> bool:
        outcome = self.profiler.sandbox.run(self.command(cases), self.seconds)
        if outcome.status != 0:
            return self.fail("plain", cases, outcome.describe())
        plain.update((case.name, case) for case in transcript.parse(outcome.stdout).cases)
        return True

    def run_profiled(self, mode: str, cases: list[str], plain: dict[str, Case]) -> bool:
        label = f"graphs-{cases[0]}" if len(cases) == 1 else "graphs"
        run = self.profiler.run(mode, label, self.command(cases), self.seconds)
        if run.failure:
            return self.fail(mode, cases, run.failure)
        printed, recorded = transcript.parse(run.outcome.stdout).cases, split_by_case(run.launches)
        if not len(printed) == len(recorded) == len(cases):
            return self.fail(mode, cases, f"{len(printed)} cases ran, {len(recorded)} are recorded")
        for case, records in zip(printed, recorded):
            changed = sorted(set(case.output) ^ set(plain[case.name].output))
            self.results.judge_all(
                f"{mode} graphs:{case.name}",
                [f"OUTPUT DIFFERS: {' | '.join(changed)}"] if changed else [],
                check_case(mode, case, records, run.report),
            )
        return True
