"""Memory traffic and the cache model, in every format and for each instruction."""

import csv
import json

import pytest
from cli_harness import ONE_LAUNCH, ROOT
from fake_agent import DEFAULT_TALLIES, TALLIES

PRINT_TALLIES = "import json; print(json.dumps(read_settings()['tallies']))"
TWICE = "with Agent() as a: k = a.kernel('gather', code=MEMORY_CODE); " + (
    "a.run(k, MEMORY_SLOTS); a.run(k, MEMORY_SLOTS)"
)
WITHOUT_MODEL = """
    with Agent() as a:
        a.run(a.kernel('gather', code=MEMORY_CODE), MEMORY_SLOTS)
        k = a.kernel('tma', code=None)
        a.code(k, 'tma', MEMORY_CODE, lacking='model_')
        a.run(k, MEMORY_SLOTS)
"""


def table(shell, *words):
    text = shell.run("report", "run.wm", "--width", "200", *words).stdout
    return [" ".join(line.split()) for line in text.splitlines()]


def rows(shell, *words):
    text = shell.run("report", "run.wm", "--format", "csv", *words).stdout
    return list(csv.DictReader(text.splitlines()))


@pytest.mark.parametrize(
    ("metrics", "tallies"),
    [
        ("all", TALLIES),
        ("gst_efficiency", ["global_store_sectors", "global_store_bytes"]),
        ("dram__bytes_read.sum", ["model_dram_read"]),
        ("global_load_requests", ["global_loads", "async_copies"]),
    ],
)
def test_only_the_needed_tallies_are_asked_for(shell, metrics, tallies):
    assert json.loads(shell.count(PRINT_TALLIES, "-m", metrics).stdout) == tallies


def test_the_memory_set_needs_no_thread_counts(shell):
    asked = set(json.loads(shell.count(PRINT_TALLIES, "-m", "memory").stdout))
    assert asked >= set(TALLIES) - set(DEFAULT_TALLIES)
    assert not asked & {"thread_instructions_on", "ffma", "branches"}


def test_json_and_sql_agree_and_say_what_is_modelled(shell):
    shell.count(TWICE, "-m", "memory")
    report = shell.report()
    metrics = report["launches"][0]["metrics"]
    expected = {
        "global_load_requests": 16,
        "gld_transactions": 264,
        "gld_transactions_per_request": 16.5,
        "gld_efficiency": 12.5,
        "gst_efficiency": 100,
        "shared_load_bank_conflicts": 56,
        "shared_efficiency": 12.5,
        "local_load_transactions": 0,
        "dram_read_bytes": 3200,
        "global_hit_rate": 25,
    }
    assert {name: metrics[name] for name in expected} == expected
    assert "local_load_efficiency" not in metrics
    stored = shell.query("SELECT * FROM launch_metrics")[0]
    assert {name: stored[name] for name in metrics} == pytest.approx(metrics)
    kinds = {row["name"]: row["kind"] for row in shell.query("SELECT * FROM metrics")}
    assert all(kinds[name] == about["kind"] for name, about in report["metrics"].items())
    assert (kinds["gld_transactions"], kinds["dram_read_bytes"]) == ("exact", "modelled")


def test_tables_and_csv_mark_what_is_modelled(shell):
    shell.count(TWICE, "-m", "gld_transactions,dram_read_transactions,local_load_efficiency")
    lines = table(shell)
    assert "1 gather 2 528 ~200 n/a" in lines
    assert "exact unless marked ~ as modelled" in lines[1]
    for by in ("kernel", "launch", "instruction"):
        assert rows(shell, "--by", by)[0]["kind"] == "exact; modelled: dram_read_transactions"
    assert rows(shell, "-m", "gld_transactions")[0]["kind"] == "exact"
    assert "modelled" not in " ".join(table(shell, "-m", "gld_transactions"))
    raw = shell.run("report", "run.wm", "--format", "ncu-csv").stdout
    units = next(csv.DictReader(raw.splitlines()))
    assert units["dram__sectors_read.sum"] == "sector (modelled)"
    assert units["l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"] == "sector"


def test_each_instruction_has_its_own_figures(shell):
    shell.count(TWICE, "-m", "memory")
    listed = shell.report("run.wm", "--by", "instruction")["kernels"][0]["instructions"]
    assert "metrics" not in listed[0]
    assert [one["metrics"].get("gld_transactions") for one in listed[1:5]] == [512, 16, None, None]
    by_row = rows(shell, "--by", "instruction")
    assert [row["gld_efficiency"] for row in by_row[:4]] == ["", "12.5", "12.5", ""]
    assert [row["shared_load_bank_conflicts"] for row in by_row[:4]] == ["0", "0", "0", "112"]
    summed = shell.query("SELECT * FROM kernel_memory ORDER BY address")
    for stored, one in zip(summed, listed[1:5], strict=True):
        assert (stored["address"], stored["opcode"]) == (one["address"], one["opcode"])
        assert {name: stored[name] for name in one["metrics"]} == pytest.approx(one["metrics"])
    first = shell.query("SELECT gld_transactions AS n FROM launch_memory WHERE launch = 1")
    assert [row["n"] for row in first] == [256, 8, 0, 0]
    assert "0x0010 LDG 16 512 448 - - 2,048 ~200" in table(shell, "--by", "instruction")


def test_the_worst_instructions_are_ranked_and_a_broadcast_is_not_among_them(shell):
    shell.count(TWICE, "-m", "memory")
    lines = table(shell)
    start = lines.index("Kernel Address Opcode Requests Sectors Excess Wavefronts Conflicts")
    assert lines[start + 1 : start + 4] == [
        "gather 0x0010 LDG 16 512 448 - -",
        "gather 0x0030 LDS 16 - - 128 112",
        "",
    ]
    assert not any(line.startswith("local_load") for line in lines)
    assert "dram_write_transactions ~0" in lines


def test_a_kernel_without_a_model_has_no_figure_and_spoils_the_total(shell):
    shell.count(WITHOUT_MODEL, "-m", "dram_read_transactions,gld_transactions")
    assert [row["dram_read_transactions"] for row in rows(shell, "--by", "launch")] == ["100", ""]
    assert "All counted 2 - 528" in table(shell)
    for view in ("kernel_metrics", "launch_memory WHERE address = 16"):
        found = shell.query(f"SELECT dram_read_transactions AS n FROM {view}")
        assert [row["n"] for row in found] == [100, None]


def test_what_a_run_did_not_record_is_left_out_or_refused(shell):
    shell.count(ONE_LAUNCH)
    old = ROOT / "examples" / "recordings" / "demo.wm"
    for recording in ("run.wm", old):
        assert "gld_transactions" not in shell.report(recording)["metrics"]
        text = " ".join(shell.run("report", recording, "-m", "memory").stdout.split())
        assert "warpmeter count --metrics memory" in text
        refusal = shell.run("report", recording, "-m", "gld_efficiency", code=2).stderr
        assert "was not recorded" in refusal
    assert shell.query("SELECT * FROM wm_term") == []


@pytest.mark.parametrize("change", ["slot = 99", "position = position + 99"])
def test_damaged_terms_are_refused(shell, change):
    shell.count(TWICE, "-m", "memory")
    shell.query(f"UPDATE wm_term SET {change}")
    assert "instructions are invalid" in shell.run("report", "run.wm", code=2).stderr
