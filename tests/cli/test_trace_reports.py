"""Reports on traces, against figures that are worked out here lane by lane."""

import csv
import io
import random
import re
from collections import Counter, defaultdict

import numpy as np
import pytest
from cli_harness import SAXPY, Shell
from fake_tracer import ALL_LANES, Access, Site, run_tracing
from trace_processor import query

SITES = [
    Site("LDG", "load", 4, "/src/a.cu", 10),
    Site("LD", "load", 16, "/src/a.cu", 10),
    Site("STG", "store", 8, '/src/"b",.cuh', 20),
    Site("ATOMG", "atomic", 4, "/src/a.cu", 30),
    Site("REDG", "reduction", 2, function=1),
    Site("LDG", "load", 1),
    Site("TEX", "load", 0, "/src/a.cu", 40),
]
BASE = 0x7F0000000000
# For each launch, the live allocations as {number: (address, size)}. Number 1 is an array.
LIVE = [
    {0: (BASE, 4096), 2: (BASE + 4096, 2048), 3: (BASE + 8192, 4096)},
    {0: (BASE, 4096), 4: (BASE + 4096, 1024), 3: (BASE + 8192, 4096)},
]
PROGRAM = """
    with Tracer() as a:
        a.allocate(4096, 10, address={base})
        a.allocate(99999, 11, ARRAY, address={base} + 6144)
        a.allocate(2048, 12, MANAGED, address={base} + 4096)
        a.allocate(4096, 13, PINNED, address={base} + 8192)
        kernel = a.traced_kernel('{name}', {sites}, ['_Z6helperPf'])
        a.allocate(-2048, 200, MANAGED, address={base} + 4096)
        a.allocate(1024, 210, address={base} + 4096)
        a.allocate(-4096, 400, address={base})
        for accesses, time in zip({launches}, (100, 300)):
            launch = a.begin(kernel, time=a.epoch + time)
            for at in range(0, len(accesses), 250):
                a.block(launch + 100, accesses[at : at + 250])
            a.end(launch, len(accesses))
"""


def random_access(rng):
    site = rng.randrange(len(SITES))
    width = SITES[site].width
    mask = rng.choice([ALL_LANES, ALL_LANES, rng.getrandbits(32) | 2, 1 << rng.randrange(32)])
    space = rng.choice(["global"] * 3 + ["local", "shared"]) if width else "unseen"
    origin = (BASE if space == "global" else 0) + 4096
    address = origin + width * rng.randrange(-64, 8192 // max(width, 1)) if width else 0
    stride = width * rng.choice([1, 1, 0, -1, 2, 7])
    if width and rng.random() < 0.3:
        spread = rng.choice([1, 8, 200])
        address = [address + width * rng.randrange(spread) for _ in range(bin(mask).count("1"))]
    timed = SITES[site].kind == "load" and rng.random() < 0.8
    place = (rng.randrange(10**6), rng.randrange(2**40), rng.randrange(32), rng.randrange(132))
    return Access(site, address, stride, mask, space, *place, rng.randrange(20, 900) * timed)


RANDOM = random.Random(4)
LAUNCHES = [[random_access(RANDOM) for _ in range(700)] for _ in LIVE]
EVERY = [(launch, access) for launch, accesses in enumerate(LAUNCHES) for access in accesses]


def lanes_of(access):
    """{lane: address}"""
    active = [lane for lane in range(32) if access.mask >> lane & 1 and access.space != "unseen"]
    if isinstance(access.address, list):
        return dict(zip(active, access.address))
    return {lane: access.address + lane * access.stride for lane in active}


def allocation_of(launch, access, address):
    inside = (n for n, (start, size) in LIVE[launch].items() if 0 <= address - start < size)
    return next(inside, None) if access.space == "global" else None


def add_traffic(sums, access, lanes):
    site = SITES[access.site]
    touched = [(lane, at + byte) for lane, at in lanes.items() for byte in range(site.width)]
    if access.space == "local":
        touched = [(lane, at // 4 * 128 + lane * 4 + at % 4) for lane, at in touched]
    sums["requests"] += 1
    sums["sectors"] += len({at // 32 for _, at in touched}) * (access.space != "shared")
    sums["bytes"] += len(touched)
    sums["read_bytes"] += len(touched) * (site.kind in ("load", "atomic"))
    sums["written_bytes"] += len(touched) * (site.kind != "load")


def figures(row):
    keys = ("requests", "sectors", "bytes", "read_bytes", "written_bytes")
    return {key: row["traffic"][key] or 0 for key in keys}


def reuse_distances(lines):
    stack, buckets = [], Counter()
    for line in lines:
        if line in stack:
            buckets[128 << stack.index(line).bit_length()] += 1
            stack.remove(line)
        stack.insert(0, line)
    return len(stack), buckets


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("s"))
    source = PROGRAM.format(base=BASE, name=SAXPY, sites=SITES, launches=LAUNCHES)
    shell.summary = run_tracing(shell, source, "--latency", "--width", "80").stderr
    shell.start_ns = shell.report()["launches"][0]["trace"]["traced_start_ns"]
    return shell


def load_npy(shell, *words):
    shell.run("report", "run.wm", "--accesses", "--format", "npy", "-o", "out.npy", *words)
    return np.load(shell.folder / "out.npy")


def test_numpy_reads_every_lane(mixed):
    rows = load_npy(mixed)
    assert len(rows) == len(EVERY)
    for row, (launch, access) in zip(rows, EVERY):
        site, lanes = SITES[access.site], lanes_of(access)
        owners = {lane: allocation_of(launch, access, at) for lane, at in lanes.items()}
        owners = {lane: -1 if owner is None else owner for lane, owner in owners.items()}
        assert {name: row[name].tolist() for name in rows.dtype.names} == {
            "time_ns": mixed.start_ns + access.time,
            "launch": launch,
            "addresses": [lanes.get(lane, 0) for lane in range(32)],
            "lane_allocations": [owners.get(lane, -1) for lane in range(32)],
            "allocation": next(iter(owners.values()), -1),
            "instruction": 16 * (access.site + 1),
            "line": site.line or -1,
            "width": site.width,
            "space": access.space.encode(),
            "kind": site.kind.encode(),
            "opcode": site.opcode.encode(),
            **{k: getattr(access, k) for k in ("block", "site", "mask", "latency", "sm", "warp")},
        }


def test_csv_holds_every_lane(mixed):
    text = mixed.run("report", "run.wm", "--accesses", "--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert len(rows) == len(EVERY)
    for row, (launch, access) in zip(rows, EVERY):
        site, addresses = SITES[access.site], lanes_of(access).values()
        owners = [str(allocation_of(launch, access, at)).replace("None", "-") for at in addresses]
        assert row == {
            "time_ns": str(mixed.start_ns + access.time),
            "launch": str(launch),
            "function": (SAXPY, "_Z6helperPf")[site.function],
            "instruction": str(16 * (access.site + 1)),
            "mask": f"0x{access.mask:08x}",
            "latency": str(access.latency or ""),
            "allocation": "".join(owners[:1]).strip("-"),
            "addresses": " ".join(map(hex, addresses)),
            "lane_allocations": " ".join(owners) if len(set(owners)) > 1 else "",
            **{k: str(getattr(access, k)) for k in ("sm", "block", "warp", "site", "space")},
            **{k: str(getattr(site, k) or "") for k in ("opcode", "file", "line", "kind", "width")},
        }
    assert any(row["lane_allocations"] for row in rows)


def test_text_gives_every_lane_or_the_stride_that_does(mixed):
    text = mixed.run("report", "run.wm", "--accesses").stdout
    assert "# launch 1: saxpy(int, float, float const*, float*), grid 2, block 128, pid" in text
    rows = [line.split() for line in text.splitlines() if not line.startswith("#")]
    assert len(rows) == len(EVERY)
    for row, (_, access) in zip(rows, EVERY):
        lanes = lanes_of(access)
        shown = [int(word.split("@")[0], 16) for word in row[14:] if word.startswith("0x")]
        if "stride" in row:
            shown = [shown[0] + (lane - min(lanes)) * int(row[-1]) for lane in lanes]
        assert (int(row[3]), row[8], shown) == (access.block, access.space, list(lanes.values()))


@pytest.mark.parametrize(
    ("words", "keeps"),
    [
        ("--launch 1-9", lambda launch, access, owners: launch == 1),
        (
            "--space local,unseen",
            lambda launch, access, owners: access.space in ("local", "unseen"),
        ),
        ("--allocation 2,4", lambda launch, access, owners: owners & {2, 4}),
        ("-k other", lambda launch, access, owners: False),
    ],
)
def test_filters_select_the_same_for_the_list_and_the_summary(mixed, words, keeps):
    expected = [
        a.block
        for launch, a in EVERY
        if keeps(launch, a, {allocation_of(launch, a, at) for at in lanes_of(a).values()})
    ]
    assert load_npy(mixed, *words.split())["block"].tolist() == expected
    traffic = mixed.report("run.wm", *words.split())["trace"]["traffic"]
    assert traffic["requests"] == (len(expected) or None)


def test_traffic_by_allocation_line_space_and_launch(mixed):
    places, lines, spaces, launches = (defaultdict(Counter) for _ in range(4))
    for launch, access in EVERY:
        site, lanes = SITES[access.site], lanes_of(access)
        where = (site.file, site.line, None if site.line else 16 * (access.site + 1))
        add_traffic(lines[(*where, access.space, site.kind)], access, lanes)
        add_traffic(spaces[access.space, site.kind], access, lanes)
        add_traffic(launches[launch], access, lanes)
        for owner in {allocation_of(launch, access, at) for at in lanes.values()} or {None}:
            own = {n: at for n, at in lanes.items() if allocation_of(launch, access, at) == owner}
            add_traffic(places[access.space, owner], access, own)
    report = mixed.report()
    trace = report["trace"]
    assert {(r["space"], r["allocation"]): figures(r) for r in trace["allocations"]} == places
    assert {(r["space"], r["kind"]): figures(r) for r in trace["spaces_traffic"]} == spaces
    keys = ("file", "line", "address", "space", "kind")
    assert {tuple(r[key] for key in keys): figures(r) for r in trace["lines"]} == lines
    assert {r["launch"]: figures(r["trace"]) for r in report["launches"]} == launches
    assert report["kernels"][0]["trace"]["traffic"] == trace["traffic"]
    by_space = {row["space"]: row["traffic"] for row in trace["allocations"]}
    assert (by_space["unseen"]["bytes"], by_space["shared"]["sectors"]) == (None, None)
    assert by_space["unseen"]["unseen"] == by_space["unseen"]["requests"]


def test_bandwidth_reuse_and_latencies(mixed):
    trace = mixed.report()["trace"]
    steps, bandwidth = defaultdict(Counter), trace["bandwidth"]
    touched = []
    for _, access in EVERY:
        if access.space in ("global", "local"):
            step = (mixed.start_ns + access.time - bandwidth["start_ns"]) // bandwidth["step_ns"]
            add_traffic(steps[step], access, lanes_of(access))
        if access.space == "global":
            touched += sorted({at // 128 for at in lanes_of(access).values()})
    for key in ("read_bytes", "written_bytes"):
        assert bandwidth[key] == [steps[step][key] for step in range(max(steps) + 1)]
    reuse = trace["reuse"]
    found = {row["below_bytes"]: row["touches"] for row in reuse["distances"]}
    assert (reuse["sample"], reuse["first_touches"], found) == (1, *reuse_distances(touched))
    cycles = [access.latency for _, access in EVERY if access.latency]
    assert trace["traffic"]["latency"] == {
        "loads": len(cycles),
        "mean_cycles": pytest.approx(sum(cycles) / len(cycles)),
        "min_cycles": min(cycles),
        "max_cycles": max(cycles),
    }
    buckets = Counter(1 << latency.bit_length() for latency in cycles)
    assert {row["below_cycles"]: row["loads"] for row in trace["latencies"]} == buckets


def test_the_summary_fits_a_terminal_and_labels_its_figures(mixed):
    assert max(map(len, mixed.summary.splitlines()[3:])) <= 80
    said = " ".join(mixed.summary.split())
    for part in (
        "Traced 2 launches, of 1 kernel: 1,400 requests",
        "Times are those of the traced run",
        "Estimated stretch",
        "4.0x",
        "Unseen requests",
        "a.cu:10 global load",
        "helper(float*)+0x0050 REDG",
        "-lineinfo",
        "Bandwidth that threads asked",
        "Reuse distances",
        "an identical load",
    ):
        assert part in said
    assert "estimated from" not in said


@pytest.mark.parametrize("rows", ["kernel", "launch", "allocation", "line", "instruction"])
def test_each_kind_of_row_in_csv_and_a_table(mixed, rows):
    text = mixed.run("report", "run.wm", "--format", "csv", "--by", rows).stdout
    table = list(csv.DictReader(io.StringIO(text)))
    assert all(None not in row and row["kind"] == "traced" for row in table)
    total = mixed.report()["trace"]["traffic"]["bytes"]
    assert sum(int(row["bytes"] or 0) for row in table) == total
    shown = mixed.run("report", "run.wm", "--by", rows, "--width", "0").stdout
    assert all(f" {int(row['requests']):,} " in shown for row in table)


PATTERNS = [
    ("coalesced", Access(0, 0x1004)),
    ("coalesced", Access(0, 0x1000, -4, 0x55555555)),
    ("coalesced", Access(0, 0x1000, 400, 1 << 7)),
    ("coalesced", Access(0, [0x1000 + 4 * (lane ^ 5) for lane in range(32)])),
    ("coalesced", Access(0, [4096 * (lane // 16) + 4 * (lane % 16) for lane in range(32)])),
    ("coalesced", Access(0, 16, 0, space="local")),
    ("strided", Access(0, 0x1000, 8)),
    ("strided", Access(0, 0, 128, space="shared")),
    ("strided", Access(0, 0, 4, space="local")),
    ("strided", Access(0, [4096 * (lane % 16) + 4 * (lane // 16) for lane in range(32)])),
    ("broadcast", Access(0, 0x1000, 0)),
    ("broadcast", Access(0, [0x1000] * 3, mask=7)),
    ("scattered", Access(0, [4 * lane**3 for lane in range(32)])),
    ("unseen", Access(0, 0, 0, space="unseen")),
]


def test_patterns(shell):
    source = f"""
        with Tracer() as a:
            kernel = a.traced_kernel('k')
            for _, access in {PATTERNS}:
                a.trace(kernel, [access])
    """
    run_tracing(shell, source)
    names = {name for name, _ in PATTERNS}
    traffic = [launch["trace"]["traffic"] for launch in shell.report()["launches"]]
    assert [[name for name in names if row[name]] for row in traffic] == [[p] for p, _ in PATTERNS]


def test_a_large_trace_samples_its_lines_and_says_so(shell):
    source = """
        with Tracer() as a:
            kernel, blocks = a.traced_kernel('k'), list(simulated_blocks(0, 12))
            for _ in range(2):
                launch = a.begin(kernel, timer=0)
                for block in blocks:
                    a.packed(launch + 100, block)
                a.end(launch, 12 * FULL_BLOCK)
    """
    said = " ".join(run_tracing(shell, source).stderr.split())
    trace, lines = shell.report()["trace"], 12 * 65536
    assert (trace["traffic"]["coalesced"], trace["traffic"]["sectors"]) == (2 * lines, 8 * lines)
    assert f"estimated from one line in {trace['reuse']['sample']}" in said
    assert trace["reuse"]["first_touches"] == pytest.approx(lines, rel=0.02)
    (again,) = trace["reuse"]["distances"]
    assert again == {"below_bytes": 128 << 20, "touches": pytest.approx(lines, rel=0.02)}


def test_a_sample_of_requests_gives_no_reuse_distances(shell):
    source = "with Tracer() as a: a.trace(a.traced_kernel('k'), [Access(0, 0)] * 2)"
    said = run_tracing(shell, source, "--sample", "8", "--width", "0").stderr
    assert "need a trace without --sample" in said
    assert re.search(r"estimated from the sample\):\n\n.*\n.* 2.000 GB/s", said)
    assert shell.report()["trace"]["reuse"] is None


def test_the_stretch_is_measured_against_a_timed_run(shell):
    timed = """
        with Agent() as a:
            one, other = a.kernel('one', code=None), a.kernel('other', code=None)
            for kernel, duration in [(one, 100), (one, 400), (other, 1000), (other, 3000)]:
                a.timed(kernel, 0, duration)
    """
    traced = """
        with Tracer() as a:
            one, other = a.traced_kernel('one'), a.traced_kernel('other')
            a.launch(one, NOT_SELECTED)
            a.trace(one, [], cycles=(900, 800))
            a.trace(other, [], cycles=(0, 0))
            a.trace(other, [], grid=(9, 1, 1))
    """
    shell.time(timed, output="times.wm")
    said = " ".join(run_tracing(shell, traced, "--baseline", "times.wm").stderr.split())
    assert "9.0x 20.0x" in said
    assert "The baseline has no time for 1 launch" in said
    report = shell.report("times.wm", "run.wm")
    assert report == shell.report("run.wm", "--baseline", "times.wm")
    keys = ("estimated_stretch", "baseline_ns", "measured_stretch")
    found = [tuple(launch["trace"][key] for key in keys) for launch in report["launches"][1:]]
    assert found == [(9, 400, 20), (None, 2000, 4), (4, None, None)]


def test_perfetto_shows_traced_launches_as_stretched(mixed):
    trace = mixed.run("report", "run.wm", "--format", "perfetto").stdout
    slices = "slice s JOIN thread_track k ON k.id = s.track_id JOIN thread t USING (utid)"
    found = query(trace, f"SELECT ts, dur, t.name LIKE '%stretched by tracing%' FROM {slices}")
    assert found == [(mixed.start_ns, 8000, 1)] * 2
    bandwidth = mixed.report()["trace"]["bandwidth"]
    counters = "counter c JOIN counter_track k ON k.id = c.track_id"
    ((rate,),) = query(trace, f"SELECT sum(value) FROM {counters} WHERE name LIKE 'GB/s%read'")
    assert rate * bandwidth["step_ns"] == pytest.approx(sum(bandwidth["read_bytes"]))
