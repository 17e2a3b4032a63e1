"""--metrics, --events, their scopes and their lists."""

import csv
import json
import re
import subprocess

import pytest
from nvprof_harness import rows, tables, warnings

SCALE = "scale(float*, float const *, int)"
SHOW_SETTINGS = "import json; print(json.dumps(read_settings()))"
DRIVER = """
#include <stdio.h>
int cuInit(unsigned flags) { return 0; }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
int cuDeviceGetName(char *name, int size, int id) { snprintf(name, size, "GPU %d", id); return 0; }
"""


def test_branch_efficiency_by_device_and_kernel(nvprof):
    lines = tables(nvprof.profile("branches(app)", "--metrics branch_efficiency"))
    assert [" ".join(line.split()) for line in lines] == [
        "==PID== Metric result:",
        "Invocations Metric Name Metric Description Min Max Avg",
        'Device "Test GPU (0)"',
        f"Kernel: {SCALE}",
        "2 branch_efficiency Branch Efficiency 50.00% 75.00% 62.50%",
        "Kernel: uniform",
        "1 branch_efficiency Branch Efficiency 100.00% 100.00% 100.00%",
        'Device "A GPU with a long name (1)"',
        f"Kernel: {SCALE}",
        "1 branch_efficiency Branch Efficiency 0.00% 0.00% 0.00%",
    ]


@pytest.mark.parametrize("csv_option", ["", "--csv"])
def test_the_usual_nine_metrics_with_the_modelled_ones_named(nvprof, csv_option):
    names = (
        "flop_count_sp_fma,flop_count_dp_fma,inst_compute_ld_st,inst_executed,inst_fp_32,"
        "inst_fp_64,inst_integer,dram_read_transactions,dram_write_transactions"
    )
    body = "app.memory_kernel()"
    stderr = nvprof.profile(body, f"--metrics {names} {csv_option} --log-file output.log")
    log = (nvprof.folder / "output.log").read_text().splitlines()
    (notice,) = warnings(stderr if csv_option else log)
    assert notice.endswith("counters: dram_read_transactions dram_write_transactions")
    assert "," not in notice
    results = [re.split(r'"?,"?' if csv_option else r"\s\s+", line)[-5:] for line in log[-9:]]
    assert [row[0] for row in results] == names.split(",")
    assert results[7][1:] == ["Device Memory Read Transactions", "100", "100", "100"]
    if csv_option:
        assert log[4].startswith('"Device","Kernel"')


def test_events(nvprof):
    lines = nvprof.profile("branches(app)", "--csv -e divergent_branch,sm_cta_launched,l2_misses")
    assert "'l2_misses' cannot be counted" in warnings(lines)[0]
    assert [list(row.values())[3:] for row in rows(lines)[:2]] == [
        ["divergent_branch", "2", "8", "5", "10"],
        ["sm_cta_launched", "2", "2", "2", "4"],
    ]


def test_what_cannot_be_counted_is_named_and_the_rest_is_given(nvprof):
    lines = nvprof.profile("branches(app)", "--csv -m stall_sync,flop_count_sp,flop_cuont_dp")
    hardware, unknown = warnings(lines)
    assert "'stall_sync'" in hardware and "hardware counters" in hardware
    assert "did you mean 'flop_count_dp'" in unknown
    assert {row["Metric Name"] for row in rows(lines)} == {"flop_count_sp"}
    # Clients take every line of over six fields for the table's, and stop at an empty one.
    widths = [len(row) for row in csv.reader(lines)]
    assert widths == [2, 1, 1, 1, 1, 1, 8, 8, 8, 8]


def test_with_nothing_to_count_the_program_still_runs(nvprof):
    done = nvprof.run("-m", "stall_sync", *nvprof.app(SHOW_SETTINGS))
    assert json.loads(done.stdout)["limit"] == 0
    assert done.stderr.endswith("Profiling result:\nNo events/metrics were profiled.\n")


def test_all_metrics_by_launch_as_accel_sim_asks(nvprof, shell):
    options = "--concurrent-kernels off --print-gpu-trace -u us --metrics all --demangling off"
    nvprof.profile("branches(app)", f"{options} --csv --log-file out.csv")
    header, units, *launches = csv.reader((nvprof.folder / "out.csv").read_text().splitlines()[3:])
    listed = json.loads(shell.run("metrics", "--format", "json").stdout)["metrics"]
    counted = [m for m in listed if m["kind"] != "unavailable" and "Rates" not in m["group"]]
    assert header[5:] == [metric["name"] for metric in counted]
    assert units[header.index("branch_efficiency")] == "%"
    assert [row[header.index("inst_executed")] for row in launches[:3]] == ["53", "53", "106"]
    assert launches[0][:5] == ["Test GPU (0)", "1", "7", "_Z5scalePfPKfi", "1"]


@pytest.mark.parametrize(
    ("scope", "launches"),
    [
        ("--kernels cal", "134"),
        ("--kernels _Z5scalePfPKfi", "134"),
        ("--kernels ^uni|none", "2"),
        ("--kernels :::1", "12"),
        ("--kernels ::scale:2", "3"),
        ("--kernels ::scale:[23]", "34"),
        ("--kernels :14::", "2"),
        ("--kernels 2:::", "4"),
        ("--devices 1", "4"),
        ("--devices 0 --kernels scale", "13"),
        ("--devices 0,1", "1234"),
        ("--kernels ns::other", ""),
    ],
)
def test_scopes(nvprof, scope, launches):
    lines = nvprof.profile("branches(app)", f"--csv --print-gpu-trace {scope} -m inst_executed")
    assert "".join(row["Correlation_ID"] for row in rows(lines)) == launches


def test_a_scope_holds_only_for_what_follows_it(nvprof):
    options = "-m branch --kernels uniform -m inst_executed --kernels scale"
    lines = nvprof.profile("branches(app)", f"--csv --print-gpu-trace {options}")
    assert "apply only to" in warnings(lines)[0]
    cells = [(row["branch"], row["inst_executed"]) for row in rows(lines)[1:3]]
    assert cells == [("8", ""), ("8", "53")]


def test_the_agent_counts_only_what_is_asked_for(nvprof):
    options = ["--kernels", "scale", "-m", "branch_efficiency", "--profile-from-start", "off"]
    settings = json.loads(nvprof.run(*options, *nvprof.app(SHOW_SETTINGS)).stdout)
    assert settings["tallies"] == ["branches", "divergent_branches"]
    assert settings["kernels"] == ["regex:scale", "scale"]
    assert (settings["mode"], settings["waits"]) == ("count", True)
    settings = json.loads(nvprof.run(*nvprof.app(SHOW_SETTINGS)).stdout)
    assert (settings["mode"], settings["waits"]) == ("time", False)


def test_invocations_count_from_the_profilers_start(nvprof):
    body = "app.launch(app.named('k', code=SAMPLE_CODE), NOT_SELECTED); app.counted_kernel('k')"
    lines = nvprof.profile(body, "--csv --profile-from-start off --kernels :::1 -m inst_executed")
    assert [(row["Invocations"], row["Min"]) for row in rows(lines)] == [("1", "53")]


def test_a_skipped_launch_is_named_and_is_no_invocation(nvprof):
    body = "app.counted_kernel('k'); app.launch(app.named('k'), SKIPPED, 'no room')"
    lines = nvprof.profile(body, "--csv -m inst_executed")
    assert warnings(lines) == ["1 kernel launch (first: k) left out of the results: no room"]
    assert [(row["Invocations"], row["Min"]) for row in rows(lines)] == [("1", "53")]


def test_counts_are_saved_as_a_recording(nvprof):
    live = nvprof.profile("branches(app)", "--csv -s -m inst_executed,flop_count_sp -o run.nvvp")
    assert "writes a warpmeter recording" in warnings(live)[0]
    assert rows(nvprof.run("--csv", "-i", "run.nvvp").stderr.splitlines()) == rows(live)
    fewer = nvprof.run("--csv", "-i", "run.nvvp", "-m", "inst_executed,flop_count_dp")
    assert rows(fewer.stderr.splitlines()) == rows(live)[::2]
    assert "'flop_count_dp' was not recorded" in fewer.stderr


@pytest.fixture
def driver(tmp_path):
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(command, input=DRIVER, text=True, check=True)
    return {"LD_LIBRARY_PATH": str(tmp_path)}


@pytest.mark.parametrize("kind", ["Metric", "Event"])
def test_all_that_a_query_lists_can_be_counted(nvprof, driver, kind):
    option = f"{kind.lower()}s"
    done = nvprof.run("--devices", "all", f"--query-{option}", env=driver)
    assert (done.stdout.splitlines()[0], done.stderr) == (f"Available {kind}s:", "")
    _, first, second = re.split(r"Device \d \(GPU \d\):\n", done.stdout)
    names = [name.strip() for name, _ in (line.split(":") for line in first.split("\n") if line)]
    assert first == second and "inst_executed" in names
    lines = nvprof.profile("app.measured_kernel('k')", f"--csv --{option} {','.join(names)}")
    assert [text.split()[0] for text in warnings(lines)] == ["Modelled"] * (kind == "Metric")
    # The kernel has no traffic to divide by.
    assert [row[f"{kind} Name"] for row in rows(lines)] == [
        n for n in names if "intensity" not in n
    ]


def test_a_query_of_one_device(nvprof, driver):
    listing = nvprof.run("--devices", "1", "--query-metrics", env=driver).stdout
    assert re.findall("Device .*", listing) == ["Device 1 (GPU 1):"]
    assert "not there" in nvprof.run("--devices", "2", "--query-events", env=driver, code=5).stderr
