"""Each way in which a run over ssh goes wrong gets its cause and its remedy."""

import os
import platform
import shlex
import shutil
import signal
import subprocess

import pytest
from cli_harness import HANG_LIMIT_S
from ssh_harness import AS_USER, HOST, Terminal, children, make_folder, script, until, write

OTHER_CPU = "aarch64" if platform.machine() == "x86_64" else "x86_64"
# Like the real one on a full disk, except that it lets small files through.
FULL_DISK = 'head -c 4096; if [ "$(head -c 1 | wc -c)" = 1 ]; then echo x | /bin/cat >/dev/full; fi'


def last_line(text):
    return text.splitlines()[-1]


def test_a_changed_host_key_stops_the_run_and_the_line_given_mends_it(account, server):
    write(account.known_hosts, server.host_line("other_key"))
    message = last_line(account.count("touch", "ran", code=125).stderr)
    assert f"the host key of {HOST} has changed" in message
    assert account.known_hosts.read_text() == server.host_line("other_key")
    assert (account.logins, list(account.home.iterdir())) == (0, [])
    removal = shlex.split(message[message.index("ssh-keygen") :])
    assert removal == [
        "ssh-keygen",
        "-f",
        str(account.known_hosts),
        "-R",
        f"[127.0.0.1]:{server.port}",
    ]
    subprocess.run(removal, check=True, capture_output=True, **AS_USER)

    # The key is now unknown, which only the user can settle.
    assert f"run 'ssh {HOST}' once" in account.count("true", code=125).stderr
    terminal = Terminal(account, "count", "--ssh", HOST, "echo", "it", "ran")
    terminal.expect("continue connecting")
    terminal.type("yes\n")
    assert terminal.finish() == 0
    assert "it ran" in terminal.seen


def test_a_refused_login(account):
    account.key = "other_key"
    account.settings = ["BatchMode yes"]
    message = last_line(account.count("true", code=125).stderr)
    assert "refused the login" in message
    assert f"ssh-copy-id {HOST}" in message
    assert "refused the login" in account.run("doctor", "--ssh", HOST, code=2).stderr


def test_an_account_without_a_shell(make_account, server):
    account = make_account(shell=script(server.folder / "nologin", "echo Not available.; exit 1"))
    stderr = account.count("true", code=125).stderr
    assert "Not available." in stderr
    assert "no shell started" in stderr


CHANGED_KEY_UPSTREAM = """WARNING: REMOTE HOST IDENTIFICATION HAS CHANGED!
Offending ECDSA key in /home/a b/known_hosts:3
ECDSA host key for [10.0.0.2]:23 has changed and you have requested strict checking.
Host key verification failed."""


@pytest.mark.parametrize(
    ("said", "advice"),
    [
        ("ssh: connect to host x port 23: Connection refused", "that sshd runs there"),
        ("ssh: connect to host x port 23: Connection timed out", "does not answer"),
        ("ssh: connect to host x port 23: No route to host", "cannot be reached"),
        ("ssh: Could not resolve hostname x: Name or service not known", "give the IP address"),
        ("Received disconnect: Too many authentication failures", "IdentitiesOnly"),
        ("UNPROTECTED PRIVATE KEY FILE!\nx: Permission denied (publickey).", "chmod 600"),
        ("x: Permission denied (publickey).", "ssh-copy-id -p 23 dev@x"),
        (CHANGED_KEY_UPSTREAM, "ssh-keygen -f '/home/a b/known_hosts' -R '[10.0.0.2]:23'"),
    ],
)
def test_what_ssh_says_is_explained(shell, said, advice):
    """No real ssh runs here."""
    stand_in = shlex.join(["/bin/sh", "-c", f"echo '{said}' >&2; exit 255"])
    run = shell.run("count", "--ssh", "dev@x:23", "true", env={"WARPMETER_SSH": stand_in}, code=125)
    assert said in run.stderr
    assert advice in last_line(run.stderr)


def test_a_missing_ssh(shell):
    absent = {"WARPMETER_SSH": str(shell.folder / "ssh")}
    assert "install OpenSSH" in shell.run("time", "--ssh", "x", "true", env=absent, code=125).stderr


def test_a_read_only_home_is_passed_over_for_a_private_folder(account):
    account.home.chmod(0o555)
    # What others leave in a shared folder is neither used nor in the way.
    decoy = make_folder(account.folder / "decoy")
    (account.temporary / "warpmeter-cache.000000").symlink_to(decoy)
    (account.temporary / "warpmeter-cache.000001").mkdir(0o555)
    first, second = (account.count("echo", "ran") for _ in range(2))
    assert first.stdout == second.stdout == "ran\n"
    assert "it is read-only (Permission denied)" in first.stderr
    assert "--remote-dir" in first.stderr
    assert ("copying" in first.stderr, "copying" in second.stderr) == (True, False)
    [build] = account.temporary.glob("*/build-*")
    assert (build.parent.stat().st_mode & 0o777, list(decoy.iterdir())) == (0o700, [])

    message = last_line(account.count("--remote-dir", "~/tools", "true", code=125).stderr)
    assert "read-only" in message
    assert "give --remote-dir a folder" in message


def test_a_cache_that_root_left_does_not_block_a_run(account):
    """Where the tests do not run as root, it is only unwritable."""
    make_folder(account.cache.parent)
    account.cache.mkdir(0o555)
    assert account.count("echo", "ran").stdout == "ran\n"
    assert len(list(account.temporary.glob("*/build-*"))) == 1


def test_a_noexec_home(account):
    """Only root could mount one. Running a file fails in the same way if it has no x bit."""
    account.stand_in("chmod", 'case $2 in */elsewhere/*) /bin/chmod "$@"; esac')
    message = last_line(account.count("true", code=125).stderr)
    assert "noexec" in message
    assert "--remote-dir" in message
    assert list(account.temporary.iterdir()) == []
    assert (
        account.count("--remote-dir", account.folder / "elsewhere", "echo", "ran").stdout == "ran\n"
    )


def test_a_disk_that_fills_during_the_copy(account):
    account.stand_in(
        "cat", f"if [ /dev/stdout -ef /dev/null ]; then exec /bin/cat; fi\n{FULL_DISK}"
    )
    message = last_line(account.count("true", code=125).stderr)
    assert "the disk is full (No space left on device)" in message
    assert "has room" in message
    assert list(account.cache.iterdir()) == []


def test_a_disk_that_fills_during_the_run(make_account, server):
    """A limit on file sizes plays the disk."""
    login_shell = script(server.folder / "limited", 'test -e full && ulimit -f 16; exec sh "$@"')
    account = make_account(shell=login_shell)
    account.count("true")
    write(account.home / "full", "")
    message = last_line(account.count("true", code=125).stderr)
    assert f"on {HOST}: cannot write" in message
    assert "make room there, or give --remote-dir" in message
    shutil.copy(server.program, account.work)
    assert "make room" in account.count("--upload", "program", code=125).stderr
    until(lambda: account.runs() == [])


def own_copy(account):
    root = make_folder(account.folder / "release")
    account.binary = shutil.copy(account.server.warpmeter, make_folder(root / "bin"))
    shutil.copy(account.server.folder / "lib" / "libwarpmeter-agent.so", make_folder(root / "lib"))
    return root


def test_the_cache_is_keyed_by_content_and_mended(account):
    agent = own_copy(account) / "lib" / "libwarpmeter-agent.so"
    agent.write_bytes(agent.read_bytes() + b"1")
    account.count("true")
    [first] = account.cache.iterdir()
    os.truncate(first / "lib" / agent.name, 100)
    assert "copying" in account.count("true").stderr
    agent.write_bytes(agent.read_bytes()[:-1] + b"2")
    os.utime(first, (0, 0))
    assert "copying" in account.count("true").stderr
    [second] = account.cache.iterdir()  # the first had long been unused
    assert second != first
    assert (second / "lib" / agent.name).read_bytes() == agent.read_bytes()


def test_another_cpu_gets_the_build_that_a_release_carries(account):
    account.stand_in("uname", f'case $1 in -m) echo {OTHER_CPU};; *) /bin/uname "$@"; esac')
    root = own_copy(account)
    message = last_line(account.count("true", code=125).stderr)
    assert f"its CPU is {OTHER_CPU}" in message
    assert "make dist" in message

    carried = make_folder(make_folder(root / "lib" / "warpmeter") / OTHER_CPU)
    write(make_folder(carried / "lib") / "libwarpmeter-agent.so", "agent")
    program = make_folder(carried / "bin") / "warpmeter"
    for body, cause in [
        ("echo warpmeter 0.0.1", "is warpmeter 0.0.1, but this is"),
        ("echo 'libc.so.6: version GLIBC_2.34 not found' >&2; exit 1", "too old for this build"),
    ]:
        script(program, body)
        assert cause in account.count("true", code=125).stderr
        assert list(account.cache.iterdir()) == []
    script(program, f'touch carried; exec {account.server.warpmeter} "$@"')
    run = account.count("echo", "ran")
    assert (run.stdout, "older than" in run.stderr) == ("ran\n", False)
    assert (account.home / "carried").exists()
    os.utime(program, (0, 0))
    assert "older than this one" in account.count("true").stderr


def start_waiting_run(account):
    """Its program launches once, and twice more when it is told to go on."""
    program = f"""
        {shlex.join(account.cuda_program("launch"))}; echo before
        until test -e go; do sleep 0.05; done
        {shlex.join(account.cuda_program("launches=2"))}; echo after; exit 3"""
    process = account.start("count", "--ssh", HOST, *account.gpu, "sh", "-c", program)
    assert process.stdout.readline() == "before\n"
    [ssh] = children(process.pid)
    return process, ssh


def test_after_a_dropped_link_the_run_goes_on_and_can_be_fetched(account):
    process, ssh = start_waiting_run(account)
    os.kill(ssh, signal.SIGKILL)
    assert process.wait(HANG_LIMIT_S) == 125
    stderr = process.stderr.read()
    assert f"the link to {HOST} dropped" in stderr
    assert account.files() == []
    until((account.runs()[0] / "mailbox").exists)
    write(account.home / "go", "")

    command = shlex.split(stderr[stderr.index("warpmeter fetch") :])[1:]
    assert "No such file" in account.run(*command, "-o", "absent/a.wm", code=2).stderr
    fetched = account.run(*command)
    assert fetched.stdout == "after\n"
    assert "exit code 3" in fetched.stderr
    report = account.report("sh.wm")
    assert not report["partial"]
    assert [launch["status"] for launch in report["launches"]] == ["counted"] * 3
    assert account.runs() == []
    assert "fetched already" in account.run(*command, code=2).stderr
    assert "no run is waiting" in account.run("fetch", "--ssh", HOST, code=2).stderr


def test_fetch_finds_the_latest_run_and_passes_signals_on(account):
    process, _ = start_waiting_run(account)
    process.kill()
    until((account.runs()[0] / "mailbox").exists)
    fetch = account.start("fetch", "--ssh", HOST, "-o", "cut.wm")
    assert "Ctrl-C goes to the program" in fetch.stderr.readline()
    fetch.terminate()
    assert fetch.wait(HANG_LIMIT_S) == 0
    report = account.report("cut.wm")
    assert (report["partial"], len(report["launches"])) == (True, 1)


def test_a_run_whose_link_died_silently_is_taken_over_only_by_name(account):
    _, ssh = start_waiting_run(account)
    os.kill(ssh, signal.SIGSTOP)
    try:
        [run] = account.runs()
        assert (
            f"{run.name} seems to have its link"
            in account.run("fetch", "--ssh", HOST, code=2).stderr
        )
        write(account.home / "go", "")
        account.run("fetch", "--ssh", HOST, run.name)
    finally:
        os.kill(ssh, signal.SIGKILL)
    assert len(account.report("sh.wm")["launches"]) == 3


def test_fetch_removes_nothing_but_a_run(account):
    folder = make_folder(account.home / "run-results")
    write(folder / "lock", "")
    assert "there is no run" in account.run("fetch", "--ssh", HOST, folder, code=2).stderr
    assert [path.name for path in folder.iterdir()] == ["lock"]
