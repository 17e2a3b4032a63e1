"""What the timeline program printed, beside what warpmeter recorded of it."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from results import differing
from transcript import Transcript

# How far a duration may be from the time that the kernel spins. Stamps also see it start and end;
# events add the GPU's work between launches.
MOST_SHORT_NS = 1000
MOST_LONG_NS = {"stamps": 3000, "events": 15000}
RATE_ERROR = 0.0005


@dataclass
class TimedRun:
    transcript: Transcript
    report: dict
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        self.notes.append(text)

    def printed(self, word: str) -> list[str]:
        """The rest of each line that begins with the word."""
        lines = (line.partition(" ") for case in self.transcript.cases for line in case.output)
        return [rest for first, _, rest in lines if first == word]

    def timed(self, grid: int | None = None) -> list[dict]:
        return [
            launch
            for launch in self.report["launches"]
            if launch["duration_ns"] is not None and grid in (None, launch["grid"][0])
        ]

    def check_spins(self, method: str, only_grids: set[int] | None) -> Iterator[str]:
        """Just the announced launches are timed, by this method, for as long as they spin."""
        announced = [
            (f"{launch.kernel}<<<{launch.arithmetic['grid']}>>>", launch.arithmetic["spin_ns"])
            for case in self.transcript.cases
            for launch in case.launches
            if only_grids is None or launch.arithmetic["grid"] in only_grids
        ]
        recorded = [(f"{item['kernel']}<<<{item['grid'][0]}>>>", item) for item in self.timed()]
        wanted, found = (Counter(name for name, _ in pairs) for pairs in (announced, recorded))
        yield from differing(wanted, found)
        if wanted - found:
            reasons = {launch["skipped"] for launch in self.report["launches"]} - {None}
            yield from (f"not timed: {reason}" for reason in sorted(reasons))
        for name, launch in recorded:
            if launch["timed_by"] != method:
                yield f"{name} was timed by {launch['timed_by']} ({launch['fallback']})"

        medians = []
        for name, ns in dict(announced).items():
            errors = [launch["duration_ns"] - ns for other, launch in recorded if other == name]
            if not errors:
                continue
            # A first launch runs cold, so only the median has an upper bound.
            median, drift = statistics.median_low(errors), RATE_ERROR * ns
            most = MOST_LONG_NS[method] + drift
            if min(errors) < -MOST_SHORT_NS - drift or (len(errors) > 2 and median > most):
                spread = f"{min(errors):+} to {max(errors):+}, median {median:+}"
                yield f"{name} spins for {ns} ns, and is off by {spread}"
            medians.append(median)
        if len(medians) > 5:
            self.note(f"median errors of {min(medians):+} to {max(medians):+} ns")
