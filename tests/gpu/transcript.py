"""Reads what a test program prints; kernels/harness.h describes the lines."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Launch:
    kernel: str
    arithmetic: dict[str, int] = field(default_factory=dict)
    extrapolation: int | None = None


@dataclass
class Case:
    name: str
    launches: list[Launch] = field(default_factory=list)
    output: list[str] = field(default_factory=list)
    finished: bool = False


@dataclass
class Transcript:
    cases: list[Case] = field(default_factory=list)
    libraries: set[str] = field(default_factory=set)


def parse(text: str) -> Transcript:
    transcript = Transcript()
    for line in text.splitlines():
        word, _, rest = line.partition(" ")
        if word == "case":
            transcript.cases.append(Case(rest))
        elif word == "mapped":
            transcript.libraries.add(rest)
        elif transcript.cases and not transcript.cases[-1].finished:
            add_line(transcript.cases[-1], word, rest)
    return transcript


def add_line(case: Case, word: str, rest: str) -> None:
    if word == "launch":
        case.launches.append(Launch(rest))
    elif word == "expect":
        metric, count = rest.split()
        case.launches[-1].arithmetic[metric] = int(count)
    elif word == "extrapolate":
        case.launches[-1].extrapolation = int(rest)
    elif word == "done":
        case.finished = True
    else:
        case.output.append(f"{word} {rest}")
