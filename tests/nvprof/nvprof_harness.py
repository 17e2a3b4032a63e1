"""Runs warpmeter under the name nvprof."""

import csv
import os
import re
import textwrap
from pathlib import Path

from cli_harness import BUILD, Shell


class Nvprof(Shell):
    def __init__(self, folder):
        super().__init__(folder)
        self.binary = BUILD / "compat" / "nvprof"
        self.env["PYTHONPATH"] += os.pathsep + str(Path(__file__).resolve().parent)

    def app(self, body):
        """`body` has an App named app, and the names of nvprof_apps."""
        body = textwrap.indent(textwrap.dedent(body), "    ")
        return self.program(f"from nvprof_apps import *\nwith App() as app:\n{body}")

    def profile(self, body, options="", **more):
        """The lines on stderr, with PID for the process id."""
        return anonymous(self.run(*options.split(), *self.app(body), **more).stderr)


def anonymous(text):
    return re.sub(r"(?<===)\d+(?===)|(?<=process )\d+", "PID", text).splitlines()


def tables(lines):
    """What follows the line that announces the results."""
    return lines[next(i for i, line in enumerate(lines) if "Profiling result" in line) + 1 :]


def rows(lines):
    return list(csv.DictReader(line for line in tables(lines) if not line.startswith("==")))


def warnings(lines):
    return [line.split("Warning: ", 1)[1] for line in lines if re.match(r"==\S+ Warning: ", line)]
