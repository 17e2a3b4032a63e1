"""The command line, exit codes, files and processes."""

import re
import shlex
import socket

import pytest
from cli_harness import ROOT
from nvprof_harness import anonymous, warnings

PARENT = """
    import subprocess
    if len(sys.argv) == 1:
        subprocess.run([sys.executable, __file__, "child"], check=True)
    app.timed_kernel(0, 5, "of_child" if len(sys.argv) > 1 else "of_parent")"""


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("", 3, "no application specified"),
        ("--csv --", 3, "no application specified"),
        ("-o %q{NOT_SET} true", 4, "NOT_SET, which is not set"),
        ("-o missing/x true", 4, "missing"),
        ("--log-file missing/x true", 4, "cannot write the log"),
        ("--print-gpu true", 5, "unknown option"),
        ("--metrics=ipc true", 5, "a word of its own"),
        ("-u minutes true", 5, "ns|us|ms|s|col|auto"),
        ("-t 1.5 true", 5, "whole seconds"),
        ("--log-file a%z true", 5, "'%z' means nothing"),
        ("--log-file a% true", 5, "means nothing"),
        ("--devices 0, true", 5, "ids such as"),
        ("--kernels a:b true", 5, "CONTEXT:STREAM:NAME:INVOCATION"),
        ("--kernels ( true", 5, "regular expression"),
        ("-s --print-gpu-trace true", 5, "not for both"),
        ("-i a true", 5, "cannot run a program too"),
        ("-i a -o b", 5, "cannot go together"),
        ("--profile-child-processes -o a%%p true", 5, "needs %p"),
        ("--profile-child-processes --log-file a true", 5, "needs %p"),
        ("--profile-all-processes", 5, "not possible"),
        ("-u", 6, "needs a value"),
        ("-of a true", 6, "needs a value"),
        ("false", 9, "Application returned non-zero code 1"),
        ("/dev/null", 9, "cannot run"),
        ("no-such-program", 13, "not found"),
        ("sh -c 'kill -9 $$'", 15, "Application received signal 9"),
        ("-i absent", 20, "No such file"),
    ],
)
def test_exit_codes(nvprof, line, code, message):
    done = nvprof.run(*shlex.split(line), code=code)
    assert done.stderr.splitlines()[-1].startswith("======== Error: ")
    assert message in done.stderr.splitlines()[-1]
    assert (done.stdout, nvprof.files()) == ("", [])


def test_the_subcommand_is_the_link(nvprof, shell):
    assert "\n  nvprof " in shell.run("--help").stdout
    assert shell.run("help", "nvprof").stdout == nvprof.run("-h").stdout
    assert "warpmeter" in nvprof.run("--version").stdout
    done = shell.run("nvprof", "--csv", *nvprof.app("simple(app)"), env=nvprof.env)
    assert anonymous(done.stderr) == nvprof.profile("simple(app)", "--csv")


def test_help_fits_a_terminal_and_its_options_are_documented(nvprof):
    text = nvprof.run("--help", env={"COLUMNS": "80"}).stdout
    assert max(map(len, text.splitlines())) <= 80
    manual = (ROOT / "docs" / "nvprof.md").read_text()
    assert [option for option in re.findall(r"--[a-z-]+", text) if option not in manual] == []


def test_options_end_at_the_program(nvprof):
    done = nvprof.run("--", "echo", "--csv", "-o")
    assert done.stdout == "--csv -o\n"
    assert done.stderr.endswith("======== Warning: No profile data collected.\n")


def test_only_flags_that_would_change_the_result_get_a_warning(nvprof):
    idle = "--unified-memory-profiling off --device-buffer-size 8 --replay-mode application"
    assert warnings(nvprof.profile("simple(app)", idle)) == []
    lines = nvprof.profile("simple(app)", "--cpu-profiling on --concurrent-kernels off")
    assert [text.split()[0] for text in warnings(lines)] == [
        "--cpu-profiling",
        "--concurrent-kernels",
    ]


def test_a_log_takes_all_the_text_and_is_replaced(nvprof):
    log = nvprof.folder / "out.log"
    log.write_text("older\n")
    assert nvprof.profile("simple(app); sys.exit(3)", "--log-file out.log", code=9) == []
    expected = nvprof.profile("simple(app); sys.exit(3)", code=9)
    assert anonymous(log.read_text()) == expected
    assert expected[-2].endswith("cuLaunchKernel") and expected[-1].endswith("non-zero code 3")
    on_stdout = nvprof.run("--log-file", "%1", *nvprof.app("simple(app)")).stdout
    assert anonymous(on_stdout) == expected[:-1]


def test_name_macros(nvprof):
    names = ["--log-file", "%h.%p.log", "-o", "%q{WHO}%%.%p"]
    done = nvprof.run(*names, *nvprof.app("print(os.getpid())"), env={"WHO": "me"})
    pid = done.stdout.strip()
    assert set(nvprof.files()) == {f"{socket.gethostname()}.{pid}.log", f"me%.{pid}"}


def test_no_file_is_lost_by_accident(nvprof):
    nvprof.profile("simple(app)", "-o run.nvvp")
    saved = (nvprof.folder / "run.nvvp").read_bytes()
    assert nvprof.run("-o", "run.nvvp", "echo", "ran", code=4).stdout == ""
    nvprof.run("-i", "run.nvvp", "--log-file", "run.nvvp", code=4)
    nvprof.run("-fo", "run.nvvp", "true")
    assert (nvprof.folder / "run.nvvp").read_bytes() == saved
    nvprof.profile("only_kernels(app)", "-fo run.nvvp")
    assert "none(void)" in nvprof.run("-i", "run.nvvp").stderr
    assert nvprof.files() == ["run.nvvp"]


def test_quiet_prints_nothing_and_still_saves(nvprof):
    assert nvprof.profile("simple(app)", "--quiet -s --output-profile run.nvvp") == []
    assert nvprof.files() == ["run.nvvp"]


def test_children_are_left_out_unless_asked_for(nvprof):
    lines = nvprof.profile(PARENT)
    assert "of_parent" in lines[-2] and "of_child" not in "".join(lines)
    assert "1 child process used CUDA" in warnings(lines)[0]


def test_each_child_has_its_own_files(nvprof):
    assert nvprof.profile(PARENT, "--profile-child-processes -s --log-file %p.log -o %p.nvvp") == []
    kernels = []
    for log in nvprof.folder.glob("*.log"):
        assert set(re.findall(r"==(\d+)==", log.read_text())) == {log.stem}
        kernels += re.findall(r"  (of_\w+)", log.read_text())
        saved = nvprof.run("-i", f"{log.stem}.nvvp").stderr
        assert re.findall(r"  (of_\w+)", saved) == kernels[-1:]
    assert sorted(kernels) == ["of_child", "of_parent"]


def test_a_timeout_keeps_the_results(nvprof):
    body = "signal.signal(signal.SIGTERM, lambda *_: sys.exit(1)); simple(app); signal.pause()"
    assert "--timeout" in warnings(nvprof.profile(body, "--timeout 1"))[0]
