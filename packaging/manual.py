"""The man page."""

from __future__ import annotations

import time
from collections.abc import Iterator

from build_time import TIME
from help_text import Command, Help, Option

ESCAPES = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}


def roff(text: str) -> str:
    """The leading zero-width space keeps a first full stop from starting a request."""
    return r"\&" + text.translate(str.maketrans(ESCAPES))


def bold(text: str) -> str:
    return rf"\fB{roff(text)}\fR"


def example_lines(examples: list[tuple[str, str]]) -> Iterator[str]:
    for line, purpose in examples:
        yield from (".TP 4", bold(line), roff(purpose))


def command_lines(command: Command, first_uses: dict[Option, str]) -> Iterator[str]:
    """An option is described once; later commands name the one that has the description."""
    yield f'.SH "WARPMETER {command.name.upper()}"'
    yield f"{bold(f'warpmeter {command.name}')} {roff(command.usage)}"
    yield from (".PP", roff(command.description), ".SS Options")
    shared: dict[str, list[str]] = {}
    for option in command.options:
        owner = first_uses.setdefault(option, command.name)
        if owner != command.name:
            shared.setdefault(owner, []).append(bold(f"--{option.name}"))
            continue
        value = rf" \fI{roff(option.value)}\fR" if option.value else ""
        yield from (".TP", ", ".join(map(bold, option.spellings)) + value, roff(option.help))
    for owner, names in shared.items():
        yield from (".PP", f"As for {bold(owner)}: {', '.join(names)}.")
    if command.examples:
        yield ".SS Examples"
        yield from example_lines(command.examples)


def page_lines(text: Help) -> Iterator[str]:
    date = time.strftime("%Y-%m-%d", time.gmtime(TIME))
    yield f'.TH WARPMETER 1 {date} "warpmeter {text.version}" "User Commands"'
    # Neither hyphenated nor justified, so that options can be searched for and copied.
    yield from (".nh", ".ad l", ".SH NAME", r"warpmeter \- profile CUDA programs without root")
    yield from (".SH SYNOPSIS", f"{bold('warpmeter')} COMMAND [OPTIONS]")
    yield from (".SH DESCRIPTION", roff(text.description), ".SH COMMANDS")
    for command in text.commands:
        yield from (".TP 10", bold(command.name), roff(command.summary))
    yield ".SH EXAMPLES"
    yield from example_lines(text.examples)
    first_uses: dict[Option, str] = {}
    for command in text.commands:
        yield from command_lines(command, first_uses)
    yield '.SH "SEE ALSO"'
    yield r"The full manual is in \fIshare/doc/warpmeter\fR, under the same prefix as the program."


def man_page(text: Help) -> str:
    return "".join(f"{line}\n" for line in page_lines(text))
