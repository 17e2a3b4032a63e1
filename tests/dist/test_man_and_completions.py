"""The man page and the completions, in the programs that read them."""

import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest
from releases import COMPLETIONS, MAN_PAGE, WARPMETER, output_of, run

COMMANDS = re.findall(r"^  (\w+)  ", output_of(WARPMETER, "--help"), re.MULTILINE)
SHELLS = Path(os.environ.get("WARPMETER_SHELLS", ""))


def options_of(command):
    return set(re.findall(r"^  .{4}(--[\w-]+)", output_of(WARPMETER, command, "--help"), re.M))


def test_the_man_page_is_well_formed_and_has_every_option(releases):
    page = releases["x86_64"] / MAN_PAGE
    complaints = run("mandoc", "-T", "lint", "-W", "warning", page)
    assert (complaints.returncode, complaints.stdout) == (0, "")
    text = re.sub(".\b", "", output_of("mandoc", "-T", "ascii", page))
    sections = dict(re.findall(r"^WARPMETER (\S+)\n(.*?)^(?=\S)", text, re.MULTILINE | re.DOTALL))
    assert [name.lower() for name in sections] == COMMANDS
    for command in COMMANDS:
        assert set(re.findall(r"--[\w-]+", sections[command.upper()])) >= options_of(command)
    assert "%q{VAR} a variable and %% a percent sign" in " ".join(text.split())


def type_into(command, setup, line, folder):
    """Types the line and a tab, then has the shell give back the line as it has become."""
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "dumb", "HOME": str(folder.parent), "INPUTRC": os.devnull}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(
        command, env=environment, cwd=folder, start_new_session=True, **streams
    ) as shell:

        def answer(keys, pattern):
            os.write(ours, keys.encode())
            seen = ""
            while not (match := re.search(pattern, seen)):
                assert select.select([ours], [], [], 30)[0], seen
                seen += os.read(ours, 4096).decode()
            return match

        try:
            answer(f"{setup}; PS1='rea''dy>'\n", "ready>")
            return answer(f"{line}\t\x01echo go''t \x05 do''ne\n", r"got (.*) done")[1]
        finally:
            shell.kill()
            os.close(ours)
            os.close(theirs)


def complete_in_bash(script, line, folder):
    setup = f"source {shlex.quote(str(script))}"
    return type_into(["bash", "--norc", "-i"], setup, line, folder)


def complete_in_zsh(script, line, folder):
    """Unpacked, zsh has to be told where its own parts are."""
    setup = (
        f"module_path=({SHELLS}/usr/lib/*/zsh/*(/)); "
        f"fpath=({shlex.quote(str(script.parent))} {SHELLS}/usr/share/zsh/functions/**/*(/)); "
        f"bindkey -e; autoload compinit; compinit -u -d {script.parents[4]}/zcompdump"
    )
    return type_into([SHELLS / "bin/zsh", "-fi"], setup, line, folder)


def complete_in_fish(script, line, folder):
    commands = "source $argv[1]; complete --do-complete $argv[2]"
    fish = [SHELLS / "usr/bin/fish", "--no-config", "-c", commands, script, line]
    offers = run(*fish, cwd=folder, env={**os.environ, "HOME": str(folder.parent)}).stdout
    [offer] = offers.splitlines()
    return f"{line.rpartition(' ')[0]} {offer.split(chr(9))[0]}"


@pytest.mark.parametrize("shell", COMPLETIONS)
@pytest.mark.parametrize(
    ("typed", "rest"),
    [
        ("insp", "ect"),
        ("count --launch-s", "kip"),
        ("count -k gemm --dry", "-run"),
        ("report --format perf", "etto"),
        ("report --format=perf", "etto"),
        ("count -m branch_eff", "iciency"),
        ("count --metrics flop_count_sp,branch_eff", "iciency"),
        ("report sa", "xpy.wm"),
        ("count -o sa", "xpy.wm"),
        ("count -k regex:gemm ./app sa", "xpy.wm"),
        ("nvprof --print-gpu-t", "race"),
    ],
)
def test_a_tab_completes(releases, tmp_path, shell, typed, rest):
    folder = tmp_path / "work"
    folder.mkdir()
    (folder / "saxpy.wm").touch()
    complete = {"bash": complete_in_bash, "zsh": complete_in_zsh, "fish": complete_in_fish}[shell]
    line = complete(releases["x86_64"] / COMPLETIONS[shell], f"warpmeter {typed}", folder)
    assert line.rstrip(",") == f"warpmeter {typed}{rest}"
