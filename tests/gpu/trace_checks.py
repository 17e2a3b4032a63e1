"""Runs traffic/accesses.cu under `warpmeter trace` with each option, and reads its records."""

from __future__ import annotations

import csv
import importlib.util
import io
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import transcript
from profiler import Profiled, Profiler, unmeasured
from programs import ACCESSES, TRAFFIC, Program
from results import Results

HAS_NUMPY = importlib.util.find_spec("numpy") is not None
if HAS_NUMPY:
    import known_addresses
    import numpy as np

SMALL_BUFFER = ("--buffer-size", "1M")
SWEEP_WARPS = 2048
REMOTE_STORES = [b"STAS", b"REDA"]  # How their opcodes begin.
SAMPLE, MOST_BYTES = 8, 500_000


class RunError(Exception):
    pass


@dataclass
class Tracer:
    """Does one check's runs."""

    name: str
    seconds: float
    profiler: Profiler
    results: Results

    def run(
        self,
        cases: str,
        *options: str,
        environment: dict[str, str] | None = None,
        mode: str = "trace",
        program: Program = ACCESSES,
    ) -> Profiled:
        command = [self.profiler.sandbox.programs / program.name, *cases.split()]
        plain = self.profiler.sandbox.run(command, self.seconds)
        if plain.status != 0:
            raise RunError(f"without warpmeter: {plain.describe()}")
        run = self.profiler.run(mode, self.name, command, self.seconds, environment, options)
        if run.failure:
            raise RunError(run.failure)
        before, after = (transcript.parse(one.stdout).cases for one in (plain, run.outcome))
        if [case.output for case in before] != [case.output for case in after]:
            raise RunError("OUTPUT DIFFERS")
        return run

    def export(self, run: Profiled, *options: str | Path) -> str:
        sandbox = self.profiler.sandbox
        command = [sandbox.warpmeter, "report", run.recording, "--accesses", *options]
        outcome = sandbox.run(command, self.seconds)
        if outcome.status != 0:
            raise RunError(f"warpmeter report --accesses {outcome.describe()}")
        return outcome.stdout

    def records(self, run: Profiled, *options: str) -> np.ndarray:
        path = run.recording.with_suffix(".npy")
        self.export(run, "--format", "npy", "-o", path, *options)
        records = np.load(path)
        path.unlink()
        return records


def announced(run: Profiled) -> list[transcript.Launch]:
    return [one for case in transcript.parse(run.outcome.stdout).cases for one in case.launches]


def whole_trace(
    tracer: Tracer, run: Profiled, spaces: tuple[str, ...] = (), part: slice = slice(None)
) -> Iterator[str]:
    launches, records = announced(run)[part], tracer.records(run)
    traced = [record for record in run.launches if record["trace"] or part == slice(None)]
    if len(traced) != len(launches):
        raise RunError(f"{len(traced)} launches are recorded, not {len(launches)}")
    for index, (launch, record) in enumerate(zip(launches, traced)):
        if why := unmeasured("trace", record):
            yield f"launch {index}: {why}"
        if not record["trace"]:
            continue
        own = records[records["launch"] == record["launch"]]
        problems = [
            *known_addresses.differences(launch, own, spaces),
            *known_addresses.time_problems(own, record["trace"]),
            *known_addresses.allocation_problems(own, run.report["trace"]["allocations"]),
        ]
        if len(own) != record["trace"]["accesses"]:
            problems.append(
                f"{len(own)} records, but the report says {record['trace']['accesses']}"
            )
        if not (record["trace"]["estimated_stretch"] or 0) >= 1:
            problems.append(f"its stretch is {record['trace']['estimated_stretch']}")
        yield from (f"launch {index}: {problem}" for problem in problems)
    if spaces and (others := set(records["space"].astype(str).tolist()) - set(spaces)):
        yield f"it also has accesses to {sorted(others)}"


def patterns(tracer: Tracer) -> Iterator[str]:
    run = tracer.run("patterns")
    yield from whole_trace(tracer, run)
    records = tracer.records(run)
    if records["latency"].any():
        yield "there are latencies without --latency"
    rows = list(csv.DictReader(io.StringIO(tracer.export(run, "--format", "csv"))))
    if files := {Path(row["file"]).name for row in rows} - {known_addresses.SOURCE.name}:
        yield f"accesses are said to come from {sorted(files)}"
    listed = [[int(address, 16) for address in row["addresses"].split()] for row in rows]
    if listed != [list(filter(None, lanes)) for lanes in records["addresses"].tolist()]:
        yield "CSV and NumPy have different addresses"
    chosen = (records["launch"] == run.launches[1]["launch"]) & (records["space"] == b"local")
    filtered = tracer.records(run, "--launch", str(run.launches[1]["launch"]), "--space", "local")
    if not np.array_equal(filtered, records[chosen]):
        yield f"the report's filters leave {len(filtered)} records, not the right {chosen.sum()}"


def totals(tracer: Tracer) -> Iterator[str]:
    run = tracer.run("", program=TRAFFIC)
    counted, records = tracer.run("", mode="all_metrics", program=TRAFFIC), tracer.records(run)
    if len(run.launches) != len(counted.launches):
        raise RunError(f"{len(run.launches)} launches are traced, {len(counted.launches)} counted")
    for traced, record in zip(run.launches, counted.launches):
        if why := unmeasured("trace", traced) or unmeasured("count", record):
            yield f"{record['kernel']}: {why}"
            continue
        own = records[records["launch"] == traced["launch"]]
        metrics = {name: value for name, value in record["metrics"].items() if value}
        for kind, matrix in (("load", "ldmatrix"), ("store", "stmatrix")):
            parts = (f"inst_executed_shared_{kind}s", f"{matrix}_requests")
            metrics[f"shared_{kind}_requests"] = sum(metrics.get(name, 0) for name in parts)
        # cp.async also stores to shared memory.
        metrics["shared_store_requests"] += metrics.get("async_copy_requests", 0)
        wrong = [
            f"{name} {value} traced, {metrics.get(name, 0)} counted"
            for name, value in known_addresses.totals(own).items()
            if value != metrics.get(name, 0)
        ]
        unseen = ("texture_load", "surface_load", "surface_store", "tma_load", "tma_store")
        wanted = sum(metrics.get(f"{name}_requests", 0) for name in unseen)
        # No metric counts stores into another block's shared memory.
        countable = own[~np.isin(own["opcode"].astype("S4"), REMOTE_STORES)]
        if (found := (countable["space"] == b"unseen").sum()) != wanted:
            wrong.append(f"{found} unseen requests traced, {wanted} counted")
        if wrong:
            yield f"{record['kernel']}: {'; '.join(wrong)}"


def space_filter(tracer: Tracer) -> Iterator[str]:
    run = tracer.run("patterns", "--space", "shared,local")
    yield from whole_trace(tracer, run, spaces=("shared", "local"))


def launch_filter(tracer: Tracer) -> Iterator[str]:
    run = tracer.run("patterns two_streams", "-k", "sweep", "-s", "1", "-c", "2")
    yield from whole_trace(tracer, run, part=slice(-3, -1))


def allocation_filter(tracer: Tracer) -> Iterator[str]:
    whole = tracer.records(tracer.run("short_sweep"))
    (number,) = np.unique(whole[whole["kind"] == b"store"]["allocation"])
    run = tracer.run("short_sweep", "--allocation", str(number))
    records, (_, stores) = tracer.records(run), known_addresses.accesses_of(announced(run)[0])
    if len(records) != SWEEP_WARPS:
        yield f"{len(records)} records, not only the {SWEEP_WARPS} stores"
    yield from filter(None, [known_addresses.first_difference(stores, records)])


def sample(tracer: Tracer) -> Iterator[str]:
    run = tracer.run("short_sweep", "--sample", str(SAMPLE))
    records, (launch,) = tracer.records(run), announced(run)
    made = SWEEP_WARPS * (launch.arithmetic["rounds"] + 1)
    said = run.report["trace"]["sample"]
    if not 0.8 < len(records) * SAMPLE / made < 1.25 or said != SAMPLE:
        yield f"{len(records)} of {made} requests are kept, as one in {said}"
    yield from known_addresses.strays(launch, records)


def max_size(tracer: Tracer) -> Iterator[str]:
    run = tracer.run("long_sweeps", "--max-size", str(MOST_BYTES), *SMALL_BUFFER)
    trace, (first, second) = run.report["trace"], run.launches
    if not (trace["stopped"] and first["trace"]["cut_short"] and unmeasured("trace", second)):
        yield f"the stop is not reported: {trace['stopped']}, {first['trace']['cut_short']}"
    if "--max-size" not in run.outcome.stderr:
        yield "the run's report does not name --max-size"
    if not MOST_BYTES / 10 < trace["packed_bytes"] <= MOST_BYTES:
        raise RunError(f"{trace['packed_bytes']} bytes are kept, of {MOST_BYTES} allowed")
    records, launch = tracer.records(run), announced(run)[0]
    offsets = records["addresses"] - np.uint64(launch.arithmetic["in"])
    stores = records["kind"] == b"store"
    if len(records) != trace["accesses"] or (offsets[~stores] >= 4 * known_addresses.WORDS).any():
        yield f"the {len(records)} records are not the {trace['accesses']} that were kept"


def latency(tracer: Tracer) -> Iterator[str]:
    records = tracer.records(tracer.run("chase", "--latency"))
    cold, warm = (
        statistics.median(
            records[records["line"] == known_addresses.LINES[label]]["latency"].tolist()
        )
        for label in ("cold load", "warm load")
    )
    tracer.results.note(f"median latency: {warm} cycles from L1, {cold} from DRAM")
    if not 0 < 3 * warm < cold:
        yield "a load from L1 is not three times as quick as one from DRAM"
    if records[records["kind"] == b"store"]["latency"].any():
        yield "a store has a latency"
    yield from whole_trace(tracer, tracer.run("patterns", "--latency"))


def small_buffer(tracer: Tracer) -> Iterator[str]:
    yield from whole_trace(tracer, tracer.run("short_sweep", *SMALL_BUFFER))


def far_beyond_the_buffer(tracer: Tracer) -> Iterator[str]:
    run = tracer.run("long_sweeps", *SMALL_BUFFER)
    for index, launch in enumerate(announced(run)):
        record = run.launches[index]
        made = SWEEP_WARPS * (launch.arithmetic["rounds"] + 1)
        if why := unmeasured("trace", record):
            yield why
        elif (traffic := record["trace"]["traffic"])["coalesced"] != made:
            yield f"{made} coalesced requests were made, but the trace has {traffic}"


def two_streams(tracer: Tracer) -> Iterator[str]:
    yield from whole_trace(tracer, tracer.run("two_streams", *SMALL_BUFFER))


def blocking_launches(tracer: Tracer) -> Iterator[str]:
    run = tracer.run("short_sweep", *SMALL_BUFFER, environment={"CUDA_LAUNCH_BLOCKING": "1"})
    yield from whole_trace(tracer, run)


CHECKS = {
    function.__name__: function
    for function in (
        *(patterns, totals, space_filter, launch_filter, allocation_filter, sample, max_size),
        *(latency, small_buffer, far_beyond_the_buffer, two_streams, blocking_launches),
    )
}


def problems_of(tracer: Tracer) -> Iterator[str]:
    try:
        yield from CHECKS[tracer.name](tracer)
    except RunError as error:
        yield str(error)


def check(
    names: list[str], seconds: float, jobs: int, profiler: Profiler, results: Results
) -> None:
    def judge(name: str) -> None:
        tracer = Tracer(name, seconds, profiler, results)
        results.judge_all(f"trace {ACCESSES.name}:{name}", problems_of(tracer))

    if not HAS_NUMPY:
        results.skip(f"trace {ACCESSES.name}", "NumPy is not installed")
        return
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(judge, [name for name in names if name != "latency"]))
    if "latency" in names:  # It needs the caches to itself.
        judge("latency")
