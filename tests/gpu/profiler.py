"""Runs a command under one of warpmeter's commands, and reads the recording."""

from __future__ import annotations

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from sandbox import Outcome, Sandbox

MODES = {
    "count": ("count",),
    "all_metrics": ("count", "--metrics", "all"),
    "trace": ("trace",),
    "time": ("time",),
}
LARGEST_KEPT_BYTES = 16_000_000


@dataclass
class Profiled:
    outcome: Outcome
    report: dict
    problem: str | None  # With reading the recording.
    recording: Path

    @property
    def launches(self) -> list[dict]:
        return self.report.get("launches", [])

    @property
    def failure(self) -> str | None:
        """With the run, or else with its recording."""
        if self.outcome.status != 0:
            return f"under warpmeter: {self.outcome.describe()}"
        return self.problem


@dataclass
class Profiler:
    sandbox: Sandbox
    keep: Path | None
    gpu: str

    def run(
        self,
        mode: str,
        label: str,
        command: list,
        seconds: float,
        environment: dict[str, str] | None = None,
        options: tuple[str, ...] = (),
    ) -> Profiled:
        warpmeter, recording = self.sandbox.warpmeter, self.sandbox.home / f"{label}-{mode}.wm"
        recording.unlink(missing_ok=True)
        prefix = [warpmeter, *MODES[mode], "-o", recording, *options, "--"]
        outcome = self.sandbox.run([*prefix, *command], seconds, environment)
        if self.keep:
            (self.keep / f"{label}-{mode}.log").write_text(outcome.stdout + outcome.stderr)
            if recording.exists() and recording.stat().st_size <= LARGEST_KEPT_BYTES:
                shutil.copy(recording, self.keep)

        report = self.sandbox.run([warpmeter, "report", recording, "--format", "json"], 120)
        if report.status != 0:
            return Profiled(outcome, {}, f"warpmeter report {report.describe()}", recording)
        try:
            return Profiled(outcome, json.loads(report.stdout), None, recording)
        except ValueError as error:
            return Profiled(outcome, {}, f"warpmeter report gave bad JSON: {error}", recording)


def unmeasured(mode: str, launch: dict) -> str | None:
    """Why the launch has no figures, if it has none."""
    if launch["skipped"] is not None:
        return launch["skipped"]
    if mode == "trace":
        return untraced(launch["trace"])
    if mode == "time":
        return "no duration recorded" if launch["duration_ns"] is None else None
    return None if launch["metrics"].get("inst_executed") else "no instructions recorded"


def untraced(trace: dict | None) -> str | None:
    if trace is None:
        return "no trace recorded"
    if trace["cut_short"] is not None:
        return f"cut short: {trace['cut_short']}"
    if trace["accesses"] != trace["requests"]:
        return f"{trace['accesses']} accesses were kept, of {trace['requests']}"
    return None


def unstamped(launch: dict) -> str | None:
    """Why the launch was not timed by stamps, if it was not."""
    if launch["timed_by"] == "events":
        return f"timed by events: {launch['fallback']}"
    return unmeasured("time", launch)
