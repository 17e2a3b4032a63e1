"""Counts the checks, and prints those that did not pass as they come."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator

MOST_PROBLEMS_SHOWN = 12


def differing(wanted: Counter, found: Counter) -> Iterator[str]:
    for label, items in (("missing", wanted - found), ("unexpected", found - wanted)):
        if items:
            yield f"{label}: " + ", ".join(f"{count} x {item}" for item, count in items.items())


class Results:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.lock = threading.Lock()

    def judge(self, name: str, problems: list[str], checks: int = 1) -> None:
        with self.lock:
            self.counts["failed" if problems else "passed"] += checks
            for problem in problems:
                print(f"FAIL {name}: {problem}", flush=True)

    def judge_all(self, name: str, *sources: Iterable[str]) -> None:
        """Counts repeated problems. A source that trips over a report does not hide the others."""
        problems: Counter[str] = Counter()
        for source in sources:
            try:
                for problem in source:
                    problems[problem] += 1
            except (LookupError, TypeError, ValueError) as error:
                problems[f"the report lacks what a check needs: {error!r}"] += 1
        lines = [
            text if count == 1 else f"{text} ({count} times)" for text, count in problems.items()
        ]
        if len(lines) > MOST_PROBLEMS_SHOWN:
            lines[MOST_PROBLEMS_SHOWN:] = [f"and {len(lines) - MOST_PROBLEMS_SHOWN} more"]
        self.judge(name, lines)

    def skip(self, name: str, reason: str) -> None:
        with self.lock:
            self.counts["skipped"] += 1
            print(f"SKIP {name}: {reason}", flush=True)

    def note(self, text: str) -> None:
        with self.lock:
            print(text, flush=True)

    def finish(self) -> int:
        """Prints the last line, and gives the exit status."""
        print(", ".join(f"{self.counts[kind]} {kind}" for kind in ("passed", "failed", "skipped")))
        return 1 if self.counts["failed"] else 0
