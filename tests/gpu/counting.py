"""Runs a command under `warpmeter count` and reads the recording."""

from __future__ import annotations

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from sandbox import Outcome, Sandbox


@dataclass
class Counted:
    outcome: Outcome
    launches: list[dict]
    problem: str | None  # With reading the recording.


@dataclass
class Profiler:
    sandbox: Sandbox
    keep: Path | None

    def count(
        self, label: str, command: list, seconds: float, environment: dict[str, str] | None = None
    ) -> Counted:
        warpmeter, recording = self.sandbox.warpmeter, self.sandbox.home / f"{label}.wm"
        prefix = [warpmeter, "count", "-o", recording, "-f", "--metrics", "all", "--"]
        outcome = self.sandbox.run([*prefix, *command], seconds, environment)
        if self.keep:
            (self.keep / f"{label}.log").write_text(outcome.stdout + outcome.stderr)
            if recording.exists():
                shutil.copy(recording, self.keep)

        report = self.sandbox.run([warpmeter, "report", recording, "--format", "json"], 120)
        if report.status != 0:
            return Counted(outcome, [], f"warpmeter report {report.describe()}")
        try:
            return Counted(outcome, json.loads(report.stdout)["launches"], None)
        except (ValueError, KeyError) as error:
            return Counted(outcome, [], f"warpmeter report gave bad JSON: {error}")
