"""Running a program: its environment, its end, and where the recording goes."""

import json
import os
import re
import resource
import shutil
import signal
import socket
from pathlib import Path

import pytest
from cli_harness import BUILD, HANG_LIMIT_S, ONE_LAUNCH, SAXPY
from fake_agent import DEFAULT_TALLIES

AGENT = "libwarpmeter-agent.so"
PRINT_SETTINGS = "import json; print(json.dumps(read_settings()))"


def test_the_program_keeps_its_streams_arguments_and_exit_code(shell):
    program = shell.program(f"{ONE_LAUNCH}\nprint(input(), sys.argv[1:]); sys.exit(3)")
    run = shell.run("count", "-o", "run.wm", *program, "-o", "--help", "a b", stdin="in\n", code=3)
    assert run.stdout == "in ['-o', '--help', 'a b']\n"
    assert "saxpy" in run.stderr
    recording = shell.report()["recordings"][0]
    assert (recording["exit_code"], recording["partial"]) == (3, None)
    assert recording["command"].endswith(" -o --help 'a b'")
    assert (shell.files(), list(shell.temporary.iterdir())) == (["run.wm"], [])


def test_the_program_inherits_no_descriptor_and_no_signal_state(shell):
    script = "ls /proc/self/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status"
    profiled = shell.run("count", "bash", "-c", script).stdout
    shell.binary = "bash"
    assert profiled == shell.run("-c", script).stdout


def test_the_exit_code_survives_an_ignored_sigchld(shell):
    def ignore():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    run = shell.count("with Agent(): sys.exit(7)", code=7, preexec_fn=ignore)
    assert "exit code 7" in run.stderr


def test_options_reach_the_agent(shell):
    words = "-m flop_count_dp,inst_per_warp -k a -k regex:b -s 2 -c5 --skip-library=libcu*"
    assert json.loads(shell.count(PRINT_SETTINGS, *words.split()).stdout) == {
        "mode": "count",
        "waits": False,
        "residence": False,
        "once": False,
        "ranges": [],
        "tallies": ["warp_instructions", "dadd", "dmul", "dfma"],
        "skip": 2,
        "limit": 5,
        "kernels": ["a", "regex:b"],
        "libraries": ["libcu*"],
    }


def test_no_address_is_probed_by_default(shell):
    settings = json.loads(shell.count(PRINT_SETTINGS).stdout)
    assert (settings["tallies"], settings["limit"]) == (DEFAULT_TALLIES, 2**64 - 1)


def test_the_users_preload_is_kept(shell):
    env = {"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    preload, sanitizer = shell.run("count", "printenv", *env, env=env).stdout.splitlines()
    assert preload == f"{(BUILD / 'lib' / AGENT).resolve()}:libm.so.6"
    assert sanitizer == "verify_asan_link_order=0:" + env["ASAN_OPTIONS"]


def test_it_works_from_a_path_with_spaces_and_colons_and_a_long_tmpdir(shell):
    home, long = shell.temporary / "my tools: 1", shell.temporary / ("x" * 120)
    long.mkdir()
    (home / "bin").mkdir(parents=True)
    shell.binary = shutil.copy(shell.binary, home / "bin")
    assert "the agent is missing" in shell.run("count", "true", code=125).stderr
    (home / "lib").mkdir()
    shutil.copy(BUILD / "lib" / AGENT, home / "lib")
    run = shell.run("count", "cat", "/proc/self/maps", env={"TMPDIR": str(long)})
    assert f"my tools: 1/lib/{AGENT}" in run.stdout


def test_a_dry_run_runs_and_creates_nothing(shell):
    run = shell.run("count", "--dry-run", "-o", "r%p.wm", "-k", "gemm", "touch", "a b")
    assert all(part in run.stdout for part in ("touch 'a b'", "r%p.wm", "gemm", AGENT))
    assert shell.files() == []


def test_programs_that_cannot_run_exit_as_in_a_shell(shell):
    (shell.folder / "data").write_text("")
    assert "not found" in shell.run("count", "./absent", code=127).stderr
    assert "did you mean './data'?" in shell.run("count", "data", code=127).stderr
    assert "Permission denied" in shell.run("count", "./data", code=126).stderr
    assert shell.files() == ["data"]


def test_macros_in_the_output_name(shell):
    source = f"{ONE_LAUNCH}\nprint(os.getpid())"
    run = shell.count(source, output="%p-%h-%q{RANK}-%%.wm", env={"RANK": "3"})
    assert shell.files() == [f"{run.stdout.strip()}-{socket.gethostname()}-3-%.wm"]


def test_default_names_never_collide(shell):
    app = shell.temporary / "app"
    app.write_text('#!/bin/sh\nexec "$@"\n')
    app.chmod(0o755)
    for expected in ("app.wm", "app-2.wm"):
        assert expected in shell.run("count", "-f", app, *shell.program(ONE_LAUNCH)).stderr
    assert shell.files() == ["app-2.wm", "app.wm"]


def test_a_file_that_appears_during_the_run_is_kept(shell):
    run = shell.count(f"{ONE_LAUNCH}\nopen('run.wm', 'w').write('mine')")
    assert "appeared during the run" in run.stderr
    assert (shell.folder / "run.wm").read_text() == "mine"
    assert len(shell.report("run-2.wm")["launches"]) == 1


def test_an_older_recording_is_replaced_only_by_force_and_by_a_run_that_worked(shell):
    older = shell.folder / "run.wm"
    older.write_text("older")
    refused = shell.count("print('ran')", code=125)
    assert (refused.stdout, "add -f" in refused.stderr) == ("", True)
    shell.run("count", "-fo", "run.wm", "./absent", code=127)
    assert "left as it was" in shell.count("sys.exit(1)", "-f", code=1).stderr
    assert (older.read_text(), shell.files()) == ("older", ["run.wm"])
    shell.count(ONE_LAUNCH, "-f")
    assert len(shell.report()["launches"]) == 1


def test_force_keeps_a_link_and_refuses_a_pipe(shell):
    (shell.folder / "target").write_text("older")
    (shell.folder / "run.wm").symlink_to("target")
    shell.count(ONE_LAUNCH, "-f")
    assert (shell.folder / "run.wm").is_symlink()
    assert len(shell.report("target")["launches"]) == 1
    os.mkfifo(shell.folder / "pipe")
    assert "not a regular file" in shell.count("", "-f", output="pipe", code=125).stderr


def test_a_full_disk_lets_the_program_finish_and_keeps_the_older_recording(shell):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    (shell.folder / "run.wm").write_text("older")
    run = shell.count(f"{ONE_LAUNCH}\nprint('done')", "-f", code=125, preexec_fn=limit)
    assert (run.stdout, "cannot write 'run.wm'" in run.stderr) == ("done\n", True)
    assert ((shell.folder / "run.wm").read_text(), shell.files()) == ("older", ["run.wm"])


UNFINISHED = f"""
    a = Agent()
    kernel = a.kernel('{SAXPY}')
    a.run(kernel)
    a.launch(kernel)
"""


def assert_partial(shell, cause):
    report = shell.report()
    assert report["partial"]
    assert cause in report["recordings"][0]["partial"]
    assert [launch["status"] for launch in report["launches"]] == ["counted", "lost"]
    assert report["launches"][1]["metrics"] == {}
    assert "partial" in shell.run("report", "run.wm").stdout
    assert "partial" in shell.run("report", "run.wm", "--format", "csv").stderr


def test_a_crash_leaves_a_partial_recording_and_the_same_signal(shell):
    shell.count(UNFINISHED + "    os.kill(os.getpid(), signal.SIGKILL)", code=-signal.SIGKILL)
    assert_partial(shell, "signal 9")


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGHUP)],
)
def test_an_interrupt_reaches_the_program_and_leaves_a_partial_recording(shell, send, number):
    wait = f"    signal.signal({int(number)}, signal.SIG_DFL); print(flush=True); signal.pause()"
    program = shell.program(UNFINISHED + wait)
    process = shell.start("count", "-o", "run.wm", *program, start_new_session=True)
    process.stdout.readline()
    send(process.pid, number)
    assert "saxpy" in process.communicate(timeout=HANG_LIMIT_S)[1]
    assert process.returncode == -number
    assert_partial(shell, f"signal {int(number)}")


def test_a_daemon_does_not_hold_the_run_up(shell):
    daemon = """
    if not os.fork():
        os.setsid()
        os.closerange(0, 3)
        a.socket.recv(1)
        os._exit(0)
    """
    shell.count(UNFINISHED + daemon)
    assert_partial(shell, "outlived the program")


def test_launches_of_several_processes_are_ordered_by_time(shell):
    shell.count("""
        for name, times in ("a", [10, 30, 29]), ("b", [20, 40]):
            if not os.fork():
                with Agent() as a:
                    for index, time in enumerate(times):
                        a.run(a.kernel(f"{name}{index}"), time=time)
                os._exit(0)
            os.wait()
    """)
    launches = shell.report()["launches"]
    assert [launch["kernel"] for launch in launches] == ["a0", "b0", "a1", "a2", "b1"]
    assert [launch["launch"] for launch in launches] == list(range(5))
    assert len({launch["pid"] for launch in launches}) == 2


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("with Agent(init_result=100): pass", "found no GPU"),
        ("with Agent(init_result=803): pass", "differ in version"),
        ("with Agent(): pass", "though the program used CUDA"),
    ],
)
def test_a_run_without_launches_says_why(shell, source, advice):
    stderr = shell.count(source, output=None).stderr
    assert "no kernel was launched" in stderr
    assert advice in stderr
    assert shell.files() == []


def test_a_process_that_dies_early_is_not_said_to_have_launched_nothing(shell):
    assert "some may be missing" in shell.count("Agent(); os._exit(0)").stderr
    assert shell.report()["partial"]


def test_a_missing_driver_is_told_from_an_unused_one(shell):
    driver = shell.temporary / "libcuda.so.1"
    env = {"LD_LIBRARY_PATH": str(shell.temporary)}
    driver.write_text("no library, and it hides any real one")
    assert "no CUDA driver was found" in shell.run("count", "true", env=env).stderr
    mapped = Path("/proc/self/maps").read_text().split()
    shutil.copy(next(path for path in mapped if re.search(r"/libm[.-]", path)), driver)
    assert "never initialised CUDA" in shell.run("count", "-o", "run.wm", "true", env=env).stderr
    assert shell.report()["launches"] == []


def test_filters_that_leave_nothing_say_so(shell):
    source = f"with Agent() as a: a.launch(a.kernel('{SAXPY}'), NOT_SELECTED, 'filtered')"
    assert "did you mean 'saxpy'?" in shell.count(source, "-k", "saxpi").stderr
    assert "left after -s 5" in shell.count(source, "-f", "-s", "5").stderr


def test_the_runs_report_can_be_json(shell):
    assert json.loads(shell.count(ONE_LAUNCH, "--format", "json").stderr) == shell.report()
