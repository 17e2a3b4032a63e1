"""Runs children under a time limit and, when we are root, as an unprivileged user."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from programs import BUILD, FOLDER, HERE

NOBODY = 65534


@dataclass
class Outcome:
    status: int | None  # None when the time ran out.
    stdout: str
    stderr: str
    seconds: float

    def describe(self) -> str:
        """With the first lines too, since a program's last words come before the summary."""
        how = "timed out" if self.status is None else f"exited {self.status}"
        lines = [line[:200] for line in self.stderr.strip().splitlines()]
        return " | ".join([how, *lines[:3], *lines[3:][-3:]])


class Sandbox:
    """A folder holding copies of all that the children need, since the checkout may be private."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.home = root / "home"
        self.programs = root / "programs"
        self.frameworks = root / "frameworks"
        self.warpmeter = root / "bin" / "warpmeter"
        self.compat = root / "compat"
        self.user = NOBODY if os.geteuid() == 0 else None

        self.programs.mkdir()
        for source, copy in (
            (FOLDER, self.programs),
            (HERE / "frameworks", self.frameworks),
            (BUILD / "bin", root / "bin"),
            (BUILD / "lib", root / "lib"),
        ):
            if source.is_dir():
                shutil.copytree(source, copy, dirs_exist_ok=True)
        self.home.mkdir()
        self.compat.mkdir()
        for path in (root, *root.rglob("*")):
            path.chmod(0o755)
        (self.compat / "nvprof").symlink_to(self.warpmeter)
        if self.user is not None:
            os.chown(self.home, self.user, self.user)

    def run(
        self,
        command: list[str | Path],
        seconds: float,
        environment: dict[str, str] | None = None,
        privileged: bool = False,
        folder: Path | None = None,
    ) -> Outcome:
        user = None if privileged else self.user
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.endswith(("_CACHE_DIR", "_CACHE_HOME", "_CACHE_PATH"))
        }
        own = {} if privileged else {"HOME": str(self.home), "TMPDIR": str(self.home)}
        started = time.monotonic()
        try:
            child = subprocess.Popen(
                command,
                cwd=folder or self.programs,
                env=inherited | own | (environment or {}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                user=user,
                group=user,
                extra_groups=None if user is None else [],
                start_new_session=True,
            )
        except OSError as error:
            return Outcome(126, "", str(error), 0)
        status = None
        try:
            child.communicate(timeout=seconds)
            status = child.returncode
        except subprocess.TimeoutExpired:
            pass
        finally:
            if status is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
        stdout, stderr = child.communicate()
        return Outcome(status, stdout, stderr, time.monotonic() - started)
