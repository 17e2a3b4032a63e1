"""Signals, a killed warpmeter and a full disk: the program runs on, and what was whole is kept."""

import ctypes as c
import json
import os
import resource
import shutil
import signal
import sqlite3
import stat
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from harness import MODES, WARPMETER, client_command, output_of

LAUNCHES = 5  # in the first burst of clients/processes.py
PIPE_BYTES = 4 << 20
in_every_mode = pytest.mark.parametrize("mode", MODES)


@pytest.fixture
def temporary(tmp_path_factory):
    return tmp_path_factory.mktemp("t")


def pausing(machine, more=0):
    return client_command("processes.pauses", machine.images["cubin"], str(more))


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.03)


def saved_launches(draft):
    copy = shutil.copy(draft, draft.parents[1] / "copy")
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(copy)) as database:
        return database.execute("SELECT count(*) FROM wm_launch").fetchone()[0]
    return 0


def await_save(process, folder):
    """Returns the draft, once it holds a launch."""
    assert process.stdout.readline() == "total 115\n"
    (draft,) = folder.glob(".*.partial")
    wait_until(lambda: saved_launches(draft))
    return draft


def report(path):
    return json.loads(output_of(WARPMETER, "report", path, "--format", "json"))


def assert_start_is_kept(path, cause):
    kept = report(path)
    assert cause in kept["recordings"][0]["partial"]
    assert kept["launches"][0]["skipped"] is None
    assert "partial" in output_of(WARPMETER, "report", path)
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        summed = database.execute("SELECT total(calls) FROM wm_api").fetchall()
        assert summed == database.execute("SELECT count(*) FROM wm_call").fetchall()
    return kept


@in_every_mode
@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_an_interrupt_leaves_every_launch_listed(machine, temporary, mode, send, number):
    def interrupt(process, _):
        process.stdout.readline()
        send(process.pid, number)
        process.wait(120)

    env = {"TMPDIR": str(temporary)}
    run = machine.run(pausing(machine), [], env, mode=mode, meanwhile=interrupt)
    assert (run.code, len(run.reasons)) == (-number, LAUNCHES)
    assert f"signal {int(number)}" in run.partial
    assert [*run.recording.parent.glob(".*"), *temporary.iterdir()] == []


@in_every_mode
def test_a_killed_warpmeter_leaves_a_readable_draft(machine, temporary, mode):
    def kill(process, folder):
        draft = await_save(process, folder)
        assert "still being recorded" in machine.run([WARPMETER, "report", draft]).stderr
        (folder / "run.wm").write_text("older")
        process.kill()
        process.wait()

    env = {"TMPDIR": str(temporary)}
    run = machine.run(pausing(machine, 20), ["-f"], env, mode=mode, meanwhile=kill)
    assert run.stdout == "total 175\nfinished\n"
    assert run.recording.read_text() == "older"
    run.recording.unlink()
    (draft,) = run.recording.parent.glob(".*.partial")
    assert str(draft) in machine.run([WARPMETER, "report", run.recording]).stderr
    assert_start_is_kept(draft, "warpmeter was killed")
    assert list(draft.parent.glob(".*")) == [draft]
    (left,) = temporary.iterdir()
    assert left.stat().st_mode == stat.S_IFDIR | 0o700


def shared_segments(pid):
    header, *rows = (line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines())
    return [dict(zip(header, row)) for row in rows if row[header.index("cpid")] == pid]


def unread_bytes(segment):
    """By the layout in src/os/shared_pipe.c."""
    libc = c.CDLL(None)
    libc.shmat.restype = c.POINTER(c.c_uint64)
    words = libc.shmat(segment, None, 0)
    written, read = words[16], words[32]
    libc.shmdt(words)
    return written - read


def test_a_kernel_that_waits_for_room_is_let_go_when_warpmeter_is_killed(machine, temporary):
    programs = []

    def stall_and_kill(process, _):
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        programs.extend(children.read_text().split())
        (pipe,) = shared_segments(programs[0])
        assert pipe["perms"][-3:] == "600"
        wait_until(lambda: unread_bytes(int(pipe["shmid"])) == PIPE_BYTES)
        time.sleep(0.3)
        process.kill()

    command = client_command("processes.launches_until_told", machine.images["cubin"])
    env = {"FAKE_CUDA_RECORDS": "1000", "TMPDIR": str(temporary)}
    options = ["--buffer-size", "1M"]
    run = machine.run(command, options, env, mode="trace", meanwhile=stall_and_kill)
    assert run.stdout.endswith("finished\n")
    wait_until(lambda: not shared_segments(programs[0]))


@in_every_mode
def test_a_full_disk_keeps_the_start_and_the_older_recording(machine, mode):
    def fill(process, folder):
        size = await_save(process, folder).stat().st_size
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, size))
        (folder / "run.wm").write_text("older")

    run = machine.run(pausing(machine, 500), ["-f"], mode=mode, meanwhile=fill)
    assert (run.code, run.stdout) == (125, "total 1615\nfinished\n"), run.stderr
    assert "free some space" in run.stderr
    assert run.recording.read_text() == "older"
    assert_start_is_kept(run.recording.with_name("run-2.wm"), "could not be written")
    assert list(run.recording.parent.glob(".*")) == []


@in_every_mode
@pytest.mark.unsanitized
def test_two_runs_in_one_folder_keep_apart(machine, mode):
    program = machine.program(machine.load(), "function=fill", "launch")
    # Each waits, with its recording open, until the other is there too.
    meet = 'touch "$0"; until [ -e 1 ] && [ -e 2 ]; do sleep 0.01; done; exec "$@" "launches=$0"'
    script = 'for n in 1 2; do "$0" "$MODE" sh -c "$MEET" "$n" "$@" & done; wait'
    run = machine.run(["sh", "-c", script, WARPMETER, *program], env={"MODE": mode, "MEET": meet})
    reports = {path.name: report(path) for path in run.recording.parent.glob("*.wm")}
    assert sorted(reports) == ["sh-2.wm", "sh.wm"]
    assert sorted(len(kept["launches"]) for kept in reports.values()) == [2, 3]
