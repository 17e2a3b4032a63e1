"""A program on the target behaves, and is reported on, as one here."""

import json
import os
import random
import re
import shlex
import shutil
import signal
import subprocess

import pytest
from cli_harness import HANG_LIMIT_S
from ssh_harness import HOST, UID, Terminal, make_folder, script, until, write

AWKWARD = [
    "a b",
    "it's",
    '"q"',
    "$HOME",
    "`id`",
    "",
    "*",
    "back\\slash",
    "!!",
    "two\nlines",
    "é",
    "~",
]


def test_counts_equal_those_of_a_local_run_and_warpmeter_is_copied_once(account):
    program = account.cuda_program("launches=3", "show=total")
    there = account.count(*account.gpu, "-s", "1", *program)
    assert "copying warpmeter" in there.stderr
    assert "add_to_total" in there.stderr
    assert "warpmeter report program.wm" in there.stderr
    variables = dict(word.split("=") for word in account.gpu[1::2])
    here = account.run("count", "-s", "1", "-o", "here.wm", *program, env=variables)
    assert there.stdout == here.stdout == "total 109\n"
    remote, local = (account.report(name)["launches"] for name in ("program.wm", "here.wm"))
    assert [launch["status"] for launch in remote] == ["filtered", "counted", "counted"]
    assert [launch["metrics"] for launch in remote] == [launch["metrics"] for launch in local]

    again = account.run("time", "--ssh", HOST, "--format", "json", *account.gpu, *program)
    assert [launch["status"] for launch in json.loads(again.stderr)["launches"]] == ["timed"] * 3
    assert account.files() == ["here.wm", "program-2.wm", "program.wm"]
    assert account.logins == 2
    assert [path.name[:6] for path in account.cache.iterdir()] == ["build-"]


@pytest.mark.parametrize("login_shell", ["/bin/bash", "bin/tcsh", "bin/fish"])
def test_arguments_arrive_unchanged_past_any_shell_and_its_banner(
    make_account, server, login_shell
):
    account = make_account(shell=server.folder / login_shell)
    fish = make_folder(make_folder(account.home / ".config") / "fish")
    for name in (account.home / ".bashrc", account.home / ".cshrc", fish / "config.fish"):
        write(name, "echo warning from the start-up file >/dev/stderr\nprintf Welcome\n")
    folder = make_folder(account.home / "it's $here")
    run = account.count(
        *("--cwd", "~/it's $here", "--env", "GIVEN=x='$y' z", "--env", "PASSED"),
        *("sh", "-c", 'printf "%s\\0" "$PWD" "$GIVEN" "$PASSED" "$(id -u)" "$@"', "sh", *AWKWARD),
        env={"PASSED": "from here"},
    )
    assert run.stdout.split("\0")[:-1] == [str(folder), "x='$y' z", "from here", str(UID), *AWKWARD]
    assert "warning from the start-up file" in run.stderr


def test_streams_are_kept_apart_and_carry_any_bytes(account):
    data = random.Random(5).randbytes(3_000_000) + b"\n~.\n"
    run = account.count(
        "sh", "-c", "cat; echo trouble >&2; exit 255", stdin=data, text=False, code=255
    )
    assert run.stdout == data
    assert b"trouble\n" in run.stderr
    assert (account.files(), account.runs()) == ([], [])


def test_a_closed_pipe_ends_the_program(account):
    process = account.start("count", "--ssh", HOST, "yes")
    assert process.stdout.readline() == "y\n"
    process.stdout.close()
    assert process.wait(HANG_LIMIT_S) == -signal.SIGPIPE


def test_a_signal_passes_input_that_nobody_reads_and_the_recording_is_kept(account):
    program = f"{shlex.join(account.cuda_program('launch'))}; echo ready; exec sleep 100"
    with open("/dev/zero") as endless:
        process = account.start(
            "count", "--ssh", HOST, *account.gpu, "sh", "-c", program, stdin=endless
        )
    assert process.stdout.readline() == "ready\n"
    os.killpg(process.pid, signal.SIGTERM)
    assert process.wait(HANG_LIMIT_S) == -signal.SIGTERM
    report = account.report("sh.wm")
    assert report["partial"]
    assert [launch["status"] for launch in report["launches"]] == ["counted"]


def test_on_a_terminal_one_password_is_asked_and_ctrl_c_reaches_all_of_the_program_once(
    make_account,
):
    account = make_account(with_password=True)
    program = f"""
        trap 'echo caught' INT
        {shlex.join(account.cuda_program("launch"))}
        test -t 1 && echo on a terminal
        sh -c 'echo waiting; exec sleep 100'
        echo "sleep ended with $?"
        read -r line; echo "read $line"; exit 7"""
    terminal = Terminal(account, "count", "--ssh", HOST, *account.gpu, "sh", "-c", program)
    terminal.expect("password:")
    terminal.type(account.password + "\n")
    terminal.expect("on a terminal\r\nwaiting\r\n")
    terminal.type("\x03")
    terminal.expect("sleep ended with 130")
    terminal.type("more\n")
    assert terminal.finish() == 7
    assert "read more" in terminal.seen
    assert "add_to_total" in terminal.seen
    assert (terminal.seen.count("caught\r\n"), terminal.seen.count("password:")) == (1, 1)
    assert account.password not in terminal.seen


def test_ctrl_c_at_the_password_prompt_cancels(make_account):
    terminal = Terminal(make_account(with_password=True), "count", "--ssh", HOST, "true")
    terminal.expect("password:")
    terminal.type("\x03")
    assert terminal.finish() == -signal.SIGINT


def test_a_timeout_and_the_patterns_of_the_output_are_the_targets(account):
    program = ["sh", "-c", "echo $$; exec sleep 100"]
    run = account.count("--timeout", "0.3", "-o", "%h-%p-%%h.wm", *program, code=-signal.SIGTERM)
    assert account.files() == [f"{HOST}-{run.stdout.strip()}-%h.wm"]
    assert "timeout of 0.3 s" in run.stderr


def test_upload_runs_a_program_from_here_and_leaves_nothing(account):
    shutil.copy(account.server.program, account.work / "my app")
    steps = account.cuda_program("launch")[1:]
    account.count("--upload", *account.gpu, "./my app", *steps)
    report = account.report("my app.wm")
    assert report["recordings"][0]["command"].startswith("'./my app' ")
    assert [launch["status"] for launch in report["launches"]] == ["counted"]
    assert account.runs() == []


def test_a_program_that_cannot_run_is_explained(account):
    assert "--upload copies" in account.count("./absent", code=127).stderr
    write(account.home / "text", "")
    assert "Permission denied" in account.count("~/text", code=126).stderr
    assert "cannot work in 'absent'" in account.count("--cwd", "absent", "true", code=125).stderr
    foreign = bytearray(account.server.program.read_bytes())
    foreign[18] = 183 if foreign[18] == 62 else 62  # e_machine: AArch64 or x86-64
    (account.work / "foreign").write_bytes(foreign)
    assert "cross-compile" in account.count("--upload", "foreign", code=126).stderr
    until(lambda: account.runs() == [])


def test_bad_input_is_refused_before_the_login(account):
    write(account.work / "old.wm", "precious")
    assert "add -f" in account.count("-o", "old.wm", "true", code=125).stderr
    assert "did you mean" in account.count("-m", "inst_excuted", "true", code=125).stderr
    assert "leave --upload out" in account.count("--upload", "absent", code=127).stderr
    assert (account.logins, account.files()) == (0, ["old.wm"])


def test_a_jump_host_and_a_remote_command_in_the_users_config(account):
    account.settings = [f"Host {HOST}", "ProxyJump gate", "RequestTTY force", "RemoteCommand false"]
    assert account.count("echo", "through").stdout == "through\n"
    assert account.logins == 2


def test_runs_side_by_side_share_one_cache(account):
    runs = [account.start("count", "--ssh", HOST, "echo", str(n)) for n in range(3)]
    outputs, errors = zip(*(run.communicate(timeout=HANG_LIMIT_S) for run in runs))
    assert outputs == ("0\n", "1\n", "2\n"), errors
    assert len([path for path in account.cache.rglob("*") if path.is_file()]) == 2


def test_a_project_of_nsight_compute_runs(account):
    script(account.home / "my app", 'echo "$1/$2/$MODE"')
    launcher = {
        "platform/l4t/executable": str(account.home / "my app"),
        "platform/l4t/arguments": '--size "4 096"',
        "platform/l4t/environment": "MODE=fast",
        "ssh/l4t/host": HOST,
        "ssh/l4t/user": account.name,
        "ssh/l4t/privatekey": str(account.server.folder / "user_key"),
    }
    account.key = "other_key"
    write(account.work / "a.ncu-proj", json.dumps({"launcher": launcher}))
    assert account.run("time", "--ncu-proj", "a.ncu-proj").stdout == "--size/4 096/fast\n"


def test_doctor_examines_the_target(account):
    found = json.loads(
        account.run("doctor", "--ssh", HOST, "--format", "json", *account.gpu).stdout
    )
    assert found["driver"]["library"] == str(account.server.driver / "libcuda.so.1")
    assert found["modes"]["count"]["works"]
    assert found["user"]["uid"] == UID
    assert account.runs() == []


def test_every_command_that_runs_a_program_takes_ssh(account):
    overview = account.run("--help").stdout
    commands = re.findall(r"^  (?!nvprof)(\w+) +Run a program", overview, re.MULTILINE)
    assert {"count", "time", "trace"} <= set(commands)
    for command in commands:
        words = ("--ssh", HOST, "-o", f"{command}.wm", *account.gpu)
        account.run(command, *words, *account.cuda_program("launch"), stdout=subprocess.DEVNULL)
        assert len(account.report(f"{command}.wm")["launches"]) == 1
    assert account.logins == len(commands)
