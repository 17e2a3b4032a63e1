"""Reads warpmeter's commands and options out of its own --help, so that nothing can go stale."""

from __future__ import annotations

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

OPTION = re.compile(r"  (?:-(\w), |    )--([\w-]+)(?: (\S+))?(?: +(.*))?")


@dataclass(frozen=True)
class Option:
    letter: str
    name: str
    value: str
    help: str

    @property
    def spellings(self) -> list[str]:
        return [f"-{self.letter}"] * bool(self.letter) + [f"--{self.name}"]

    @property
    def choices(self) -> list[str]:
        """The values that stand for themselves: placeholders have capitals."""
        return [word for word in self.value.split("|") if word.islower() or word.isdigit()]

    @property
    def takes(self) -> str:
        """nothing, metrics, choice, folder, file, host or text."""
        if not self.value:
            return "nothing"
        if self.name == "metrics":
            return "metrics"
        if self.choices:
            return "choice"
        paths = {"DIR": "folder", "FILE": "file", "PATH": "file"}
        return "host" if "HOST" in self.value else paths.get(self.value, "text")


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    usage: str
    description: str
    options: list[Option]
    examples: list[tuple[str, str]]

    @property
    def runs_program(self) -> bool:
        return "PROGRAM" in self.usage


@dataclass(frozen=True)
class Help:
    version: str
    description: str
    commands: list[Command]
    examples: list[tuple[str, str]]
    metrics: list[str]


def ask(program: Path, *arguments: str) -> str:
    return subprocess.run(
        [program, *arguments], env={}, check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout


def items(page: str, heading: str, start: str) -> list[tuple[str, str]]:
    """Each line of a section that begins as `start` does, and the deeper lines after it."""
    section = page.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]
    found: list[list[str]] = []
    for line in section.splitlines():
        if re.match(start, line):
            found.append([line])
        else:
            found[-1].append(line.strip())
    return [(first, " ".join(rest)) for first, *rest in found]


def read_option(line: str, rest: str) -> Option:
    match = OPTION.fullmatch(line)
    if not match:
        raise ValueError(f"--help has an option in an unknown layout: {line!r}")
    letter, name, value, text = match.groups("")
    return Option(letter, name, value, f"{text} {rest}".strip())


def read_examples(page: str) -> list[tuple[str, str]]:
    return [(line.strip(), purpose) for line, purpose in items(page, "Examples", r"  \S")]


def read_description(page: str) -> str:
    return " ".join(page.split("\n\n")[1].split())


def read_command(program: Path, name: str, summary: str) -> Command:
    page = ask(program, name, "--help")
    usage = page.splitlines()[0].partition(f"warpmeter {name}")[2].strip()
    options = [read_option(*item) for item in items(page, "Options", r" {2,6}-")]
    return Command(name, summary, usage, read_description(page), options, read_examples(page))


def read_help(program: Path) -> Help:
    page = ask(program, "--help")
    commands = []
    for line, rest in items(page, "Commands", r"  \S"):
        name, *summary = f"{line} {rest}".split()
        commands.append(read_command(program, name, " ".join(summary)))
    metrics = json.loads(ask(program, "metrics", "--format", "json"))["metrics"]
    return Help(
        version=ask(program, "--version").split()[1],
        description=read_description(page),
        commands=commands,
        examples=read_examples(page),
        metrics=[metric["name"] for metric in metrics if metric["kind"] != "unavailable"],
    )
