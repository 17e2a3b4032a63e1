"""However a process forks or ends, it behaves as it would alone, and no launch goes unlisted."""

import os
import shutil
import signal
import sys

import pytest
from harness import MODES, PROGRAMS, client_command

LAUNCHES = 5  # in each burst of clients/processes.py
NOBODY = 65534
in_every_mode = pytest.mark.parametrize("mode", MODES)


def profile(machine, mode, scenario, *arguments, code=0, env=None):
    command = client_command(f"processes.{scenario}", machine.images["cubin"], *arguments)
    run = machine.run(command, [], env, mode=mode)
    assert run.code == code, run.stderr
    return run


def assert_whole(run, count):
    assert (run.reasons, run.partial) == ([None] * count, None)


def assert_listed(run, count):
    assert len(run.reasons) == count
    assert all("had not arrived" in reason for reason in run.reasons if reason is not None)
    assert "ended abruptly" in run.partial


@in_every_mode
@pytest.mark.parametrize("how", ["_exit", "_Exit", "quick_exit", "thread"])
def test_an_exit_that_the_agent_sees_loses_nothing(machine, mode, how):
    assert_whole(profile(machine, mode, "ends", how, code=3), LAUNCHES)


@in_every_mode
@pytest.mark.parametrize(
    ("how", "code"),
    [("syscall", 3), ("exec", 3), ("crash", -signal.SIGSEGV), ("kill", -signal.SIGKILL)],
)
def test_any_other_end_leaves_every_launch_listed(machine, mode, how, code):
    assert_listed(profile(machine, mode, "ends", how, code=code), LAUNCHES)


def test_an_exit_without_handlers_does_not_wait_out_a_kernel(machine):
    run = profile(machine, "count", "ends_while_stuck", code=3)
    assert_listed(run, LAUNCHES + 1)
    assert [reason is None for reason in run.reasons] == [True] * LAUNCHES + [False]


@pytest.mark.unsanitized
@pytest.mark.parametrize(("mode", "ending"), [*((m, "exit") for m in MODES), ("time", "_exit")])
def test_a_signal_handler_may_exit_with_a_lock_held(machine, mode, ending):
    library = str(PROGRAMS / "libinterrupter.so")
    run = profile(machine, mode, "interrupted", library, ending, env={"LD_PRELOAD": library})
    assert len(run.reasons) >= 10 * LAUNCHES
    assert "ended abruptly" in run.partial


@in_every_mode
def test_launches_during_static_destruction_are_measured(machine, mode):
    late = f"late={PROGRAMS / 'liblate_library.so'}"
    run = machine.profile(machine.load(), "function=add_to_total", "launch", late, mode=mode)
    assert run.stdout == "total 106\ntotal 109\ntotal 112\n"
    assert_whole(run, 4)


@in_every_mode
def test_children_are_measured_and_do_not_repeat_their_parent(machine, mode):
    run = profile(machine, mode, "forks")
    assert run.stdout == "total 115\ntotal 115\ntotal 130\n"
    assert_whole(run, 4 * LAUNCHES)
    assert len({launch["pid"] for launch in run.launches}) == 3


@in_every_mode
def test_pythons_workers_are_measured(machine, mode):
    run = profile(machine, mode, "multiprocesses")
    assert run.stdout == "total 115\n" * 4
    assert run.reasons[: 3 * LAUNCHES] == [None] * 3 * LAUNCHES
    assert len(run.reasons) == 4 * LAUNCHES


@in_every_mode
def test_the_agent_needs_no_descriptor(machine, mode):
    run = machine.client("processes.closes_descriptors", machine.images["cubin"], mode=mode)
    assert run.stdout.endswith(f"[] {[0] * 8}\n")
    assert [path.stat().st_size for path in run.recording.parent.glob("file*")] == [0] * 8
    assert_whole(run, 2 * LAUNCHES)


@in_every_mode
def test_without_shared_memory_the_socket_serves(machine, mode):
    env = {"LD_PRELOAD": str(PROGRAMS / "libno_shared_memory.so")}
    assert_whole(profile(machine, mode, "ends", "_exit", code=3, env=env), LAUNCHES)
    run = profile(machine, mode, "closes_descriptors", env=env)
    assert run.stdout.endswith(f"total 130\n[] {[0] * 8}\n")
    assert_listed(run, LAUNCHES)


def test_a_program_may_clear_its_environment(machine):
    assert_whole(profile(machine, "count", "clears_environment"), LAUNCHES)


@in_every_mode
@pytest.mark.parametrize("ways", [["next"], ["handle"], ["next", "handle"]], ids="+".join)
def test_a_preloaded_wrapper_of_the_driver_still_gets_the_programs_calls(machine, mode, ways):
    env = {"LD_PRELOAD": ":".join(str(PROGRAMS / f"libcu_wrapper_{way}.so") for way in ways)}
    steps = [machine.load(), "function=fill", "launches=2"]
    run = machine.profile(*steps, way="linked", env=env, mode=mode)
    calls = ["cuInit", "cuLaunchKernel", "cuLaunchKernel"]
    assert run.stdout.splitlines() == [f"{call} by {way}" for call in calls for way in ways]
    assert_whole(run, 2)
    assert f"libcu_wrapper_{ways[0]}.so stands between" in run.column("SELECT text FROM notices")[0]


def test_a_wrapper_gets_no_call_that_would_have_passed_it_by(machine):
    env = {"LD_PRELOAD": str(PROGRAMS / "libcu_wrapper_next.so")}
    run = machine.profile(machine.load(), "function=fill", "launch", way="dlsym", env=env)
    assert run.stdout == ""
    assert_whole(run, 1)


@in_every_mode
def test_a_private_library_of_stubs_still_loads_the_driver(machine, mode):
    source = "import ctypes, sys; s = ctypes.CDLL(sys.argv[1]); r = s.start_cuda(), s.cuFileRead()"
    command = [sys.executable, "-Sc", f"{source}; sys.exit(sum(r))"]
    run = machine.run([*command, PROGRAMS / "libcu_wrapper_handle.so"], [], mode=mode)
    assert (run.code, run.stdout) == (42, "cuInit by handle\n")
    assert run.column("SELECT count(*) FROM wm_process") == [1]


@in_every_mode
@pytest.mark.parametrize(
    "library", ["libcuda.so.1", PROGRAMS / "libcu_wrapper_next.so"], ids=["cuda", "other"]
)
def test_dlsym_answers_as_it_would_have(machine, mode, library):
    command = [PROGRAMS / "symbols", library, library]
    alone, profiled = (machine.run(command, options, mode=mode) for options in (None, []))
    assert alone.stdout.startswith("next is libc's\n")
    assert alone.stdout.count("cuInit: found") == 2
    assert profiled.stdout == alone.stdout


@in_every_mode
@pytest.mark.unsanitized
def test_a_program_without_cuda_gets_nothing_of_ours(machine, mode):
    facts = "^(Threads|Sig[BIC])|libcuda|SYSV"
    script = f"ls /proc/self/fd; grep -hE '{facts}' /proc/self/status /proc/self/maps; exit 4"
    alone, profiled = (machine.run(["sh", "-c", script], given, mode=mode) for given in (None, []))
    assert (profiled.code, profiled.stdout) == (4, alone.stdout)


@in_every_mode
def test_a_set_uid_program_runs_and_is_explained(machine, tmp_path, mode):
    """Only root can give a file away. With its owner's own id the bit changes nothing."""
    program = tmp_path / "set-uid"
    shutil.copy(shutil.which("printenv"), program)
    if os.getuid() == 0:
        os.chown(program, NOBODY, -1)
    program.chmod(0o4755)
    takes_effect = os.getuid() == 0 and not os.statvfs(program).f_flag & os.ST_NOSUID
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "WORD": "unchanged"}
    run = machine.run([program.name, "WORD"], [], env, mode=mode)
    assert (run.code, run.stdout) == (0, "unchanged\n")
    assert ("'set-uid' is set-uid" in run.stderr) == takes_effect
    assert ("never initialised CUDA" in run.stderr) != takes_effect
