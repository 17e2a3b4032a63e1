"""The file: its views, its size, and files that are not what they should be."""

import random
import re
import subprocess

import pytest
from cli_harness import ONE_LAUNCH, ROOT

VARIED = """
    with Agent() as a:
        one, other = a.kernel("one"), a.kernel("other", registers=96, shared=1000)
        a.run(one)
        a.run(one)
        a.run(one, [0, 0, 0, 0, 3, 90, 5, 160], grid=(3, 5, 1), block=(33, 1, 1))
        a.run(other, [2**53 + 1, 1, 0, 0, 0, 0, 0, 0])
        a.launch(other, SKIPPED, "why not")
"""


@pytest.mark.parametrize("metrics", ["all", "flop_count_sp"])
def test_the_views_agree_with_the_report(shell, metrics):
    shell.count(VARIED, "-m", metrics)
    report = shell.report("run.wm", "-m", "all")
    kernels = {kernel["kernel"]: kernel for kernel in report["kernels"]}
    pairs = [
        (report["launches"][r["launch"]], r) for r in shell.query("SELECT * FROM launch_metrics")
    ]
    pairs += [(kernels[row["name"]], row) for row in shell.query("SELECT * FROM kernel_metrics")]
    assert len(pairs) == 6
    for item, row in pairs:
        known = {name: row[name] for name in report["metrics"] if row[name] is not None}
        assert known == pytest.approx(item["metrics"], rel=1e-14)


def test_views_of_launches_and_kernels(shell):
    shell.count(VARIED)
    assert shell.query("SELECT name, launches, counted FROM kernels") == [
        {"name": "one", "launches": 3, "counted": 3},
        {"name": "other", "launches": 2, "counted": 1},
    ]
    columns = "status, skipped, occupancy, limiter, duration_ns"
    [last] = shell.query(f"SELECT {columns} FROM launches WHERE launch = 4")
    assert list(last.values()) == ["skipped", "why not", 31.25, "registers", None]
    assert shell.query("PRAGMA user_version") == [{"user_version": 1}]
    assert shell.query("PRAGMA integrity_check") == [{"integrity_check": "ok"}]


def test_views_of_instructions_and_opcodes(shell):
    shell.count(VARIED)
    for launch in shell.report()["launches"][:4]:
        where = f"launch = {launch['launch']} AND warps > 0"
        rows = shell.query(f"SELECT opcode, warps FROM launch_opcodes WHERE {where}")
        assert {row["opcode"]: row["warps"] for row in rows} == launch["opcodes"]
    kernel = shell.report("run.wm", "-k", "one", "--by", "instruction")["kernels"][0]
    columns = "code, function, address, opcode, warps, threads, threads_on"
    rows = shell.query(
        f"SELECT 0 AS recording, {columns} FROM kernel_instructions WHERE kernel = 0"
    )
    assert rows == kernel["instructions"]
    assert shell.query("SELECT warps FROM kernel_opcodes WHERE kernel = 0 AND opcode = 'FFMA'") == [
        {"warps": 34}
    ]


def test_an_instruction_without_a_slot_has_no_figure(shell):
    code = "[('NOP', (NONE,) * 3, 'class_misc', []), ('FADD', (NONE, NONE, 0), 'class_fp32', [])]"
    shell.count(f"with Agent() as a: a.run(a.kernel('k', code={code}), [5])", "-m", "inst_fp_32")
    for view in ("launch_instructions", "kernel_instructions"):
        rows = shell.query(f"SELECT warps, threads_on FROM {view}")
        assert [list(row.values()) for row in rows] == [[None, None], [None, 5]]
    assert shell.query("SELECT DISTINCT warps, threads_on FROM launch_opcodes") == [
        {"warps": None, "threads_on": None}
    ]


def test_every_table_view_and_column_is_documented(shell):
    source = "with Agent() as a: a.run(a.kernel('k', code=MEMORY_CODE), MEMORY_SLOTS)"
    shell.count(source, "-m", "all")
    manual = (ROOT / "docs" / "recording.md").read_text()
    words = set(re.findall(r"\w+", manual + (ROOT / "docs" / "metrics.md").read_text()))
    for row in shell.query("SELECT name, type FROM sqlite_master"):
        assert row["name"] in words
        if not row["name"].startswith("wm_"):
            columns = {
                column["name"] for column in shell.query(f"PRAGMA table_info({row['name']})")
            }
            assert columns <= words, row["name"]
    examples = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    assert examples
    assert all(shell.query(example) for example in examples)


def test_repeated_launches_and_long_kernels_take_little_room(shell):
    shell.count(ONE_LAUNCH, output="empty.wm")
    shell.count("""
        with Agent() as a:
            slots = [index // 20 for index in range(10000)]
            code = [("FFMA", (slot,) * 3, "class_fp32", [("ffma", slot, 1)]) for slot in slots]
            kernel = a.kernel("long", code=code)
            for launch in range(5000):
                a.run(kernel, [launch % 2] * 500)
    """)
    assert shell.query("SELECT count(*) AS n FROM wm_counts") == [{"n": 2}]
    size, least = ((shell.folder / name).stat().st_size for name in ("run.wm", "empty.wm"))
    assert size - least < 200_000
    assert shell.report()["kernels"][0]["metrics"]["flop_count_sp"] == 2500 * 20000


def test_version_1_stays_readable(shell):
    script = (ROOT / "tests" / "cli" / "version_1.sql").read_text()
    for statement in script.split(";\n")[:-1]:
        shell.query(statement)
    [launch] = shell.report()["launches"]
    assert (launch["metrics"]["flop_count_sp"], launch["opcodes"]["FFMA"]) == (1000, 14)


def test_later_additions_are_ignored(shell):
    shell.count(ONE_LAUNCH)
    before = shell.report()
    shell.query("ALTER TABLE wm_counts ADD COLUMN future INTEGER DEFAULT 5")
    shell.query("UPDATE wm_run SET metrics = 'inst_executed,future_metric'")
    assert shell.report() == before
    shell.query("UPDATE wm_launch SET duration_ns = 1500")
    assert shell.report()["launches"][0]["duration_ns"] == 1500


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA application_id = 5", "not a warpmeter recording"),
        ("PRAGMA user_version = 2", "use a newer warpmeter"),
        ("DROP TABLE wm_setup", "damaged"),
        ("DELETE FROM wm_run", "damaged"),
        ("DELETE FROM wm_counts", "damaged"),
        ("UPDATE wm_launch SET setup = 9", "damaged"),
        ("UPDATE wm_kernel SET device = 9", "damaged"),
        ("UPDATE wm_counts SET ffma = -1", "damaged"),
        ("UPDATE wm_counts SET slots = '{\"99\":1}'", "damaged"),
        ("UPDATE wm_counts SET slots = '{\"0\":99999999999999999999}'", "damaged"),
        ("UPDATE wm_stretch SET warps_slot = 99", "damaged"),
        ("UPDATE wm_stretch SET opcodes = '[99]'", "damaged"),
    ],
)
def test_altered_files_are_refused(shell, change, message):
    shell.count(ONE_LAUNCH)
    shell.query(change)
    assert message in shell.run("report", "run.wm", "--format", "json", code=2).stderr


def test_foreign_and_cut_files_are_refused(shell):
    shell.count(ONE_LAUNCH)
    whole = (shell.folder / "run.wm").read_bytes()
    cases = [(b"", "not a warpmeter"), (b"text" * 99, "not a warpmeter")]
    cases += [(whole[:size], "cut short") for size in (50, 5000, len(whole) - 1)]
    for contents, message in cases:
        (shell.folder / "bad.wm").write_bytes(contents)
        run = shell.run("report", "bad.wm", code=2)
        assert (run.stdout, message in run.stderr) == ("", True)
    assert "not a regular file" in shell.run("report", ".", code=2).stderr


def test_corrupted_bytes_never_crash_a_report(shell):
    shell.count(VARIED)
    whole = (shell.folder / "run.wm").read_bytes()
    used = [at for at, byte in enumerate(whole) if byte and not chr(byte).isprintable()]
    chance = random.Random(1)
    for attempt in range(150):
        damaged = bytearray(whole)
        for at in chance.sample(used, 3):
            damaged[at] = chance.randrange(256)
        (shell.folder / "bad.wm").write_bytes(damaged)
        view = ("--format=json", "--by=launch", "--by=instruction")[attempt % 3]
        process = shell.start("report", "bad.wm", view)
        process.communicate()
        assert process.returncode in (0, 2)


def test_a_save_that_was_cut_short_is_taken_back(shell):
    shell.count(ONE_LAUNCH)
    whole, size = shell.report(), (shell.folder / "run.wm").stat().st_size
    writer = """
        import sqlite3
        database = sqlite3.connect("run.wm", isolation_level=None)
        database.executescript(
            "PRAGMA cache_size = 1; BEGIN; DELETE FROM wm_launch;"
            "INSERT INTO wm_notice VALUES(99, 0, zeroblob(1000000))"
        )
        os._exit(0)
    """
    subprocess.run(shell.program(writer), cwd=shell.folder, env=shell.env, check=True)
    assert (shell.folder / "run.wm").stat().st_size > size
    assert shell.report() == whole
    assert shell.files() == ["run.wm"]
