"""Runs the real command in a scratch folder, on programs that play the agent."""

import json
import os
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("WARPMETER_BUILD", ROOT / "build"))
WARPMETER = BUILD / "bin" / "warpmeter"
HANG_LIMIT_S = 120

SAXPY = "_Z5saxpyifPKfPf"
ONE_LAUNCH = f"with Agent() as a: a.run(a.kernel('{SAXPY}'))"
# The GPU works from 10 to 20 us, 30 to 70 us in three overlapping pieces, and 100 to 110 us.
TIMELINE = f"""
    with Agent() as a:
        a.clock(32)
        saxpy, old = a.kernel('{SAXPY}', code=None), a.kernel('old', code=None)
        a.allocate(4000, 100)
        a.allocate(500, 200, PINNED)
        a.allocate(1000, 300, ARRAY)
        a.allocate(-4000, 400)
        a.allocate(2000, 500)
        copy = a.call('cuMemcpyHtoD', 1000, 900, 'cudaMemcpy')
        a.transfer(PAGEABLE, ON_DEVICE, 50000, 10000, 10000, copy)
        graph = a.call('cuGraphLaunch', 3000, 500)
        a.timed(saxpy, 40000, 30000, call=graph, graph=1)
        a.timed(saxpy, 30000, 20000, call=graph, graph=1)
        other = a.call('cuLaunchKernel', 3200, 100, thread=2)
        a.timed(old, 45000, 5000, EVENTS, reason='it cannot be rewritten', call=other, stream=9)
        a.transfer(None, ON_DEVICE, 64, 100000, 10000, a.call('cuMemsetD8', 6000, 300))
        a.call('cuLaunchKernel', 7000, 300, thread=2, result=1)
        a.range('inner', 2500, 1500, depth=1)
        a.range('step', 500, 4500)
        a.range('epoch', 2000, 9000, STARTED, domain='train')
        a.range('here', 5500, 0, MARK)
"""


class Shell:
    def __init__(self, folder):
        self.folder = folder / "work"
        self.temporary = folder / "tmp"
        self.folder.mkdir()
        self.temporary.mkdir()
        self.binary = WARPMETER
        inherited = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "NO_COLOR")}
        self.env = {**inherited, "PYTHONPATH": str(HERE), "TMPDIR": str(self.temporary)}

    def start(self, *words, env=None, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [self.binary, *words]
        environment = {**self.env, **(env or {})}
        return subprocess.Popen(command, cwd=self.folder, env=environment, text=True, **streams)

    def run(self, *words, code=0, stdin="", **options):
        process = self.start(*words, stdin=subprocess.PIPE, **options)
        stdout, stderr = process.communicate(stdin, timeout=HANG_LIMIT_S)
        assert process.returncode == code, stderr
        return subprocess.CompletedProcess(words, code, stdout, stderr)

    def program(self, source):
        script = self.folder.parent / "app.py"
        script.write_text(
            "import os, signal, sys\nfrom fake_agent import *\n" + textwrap.dedent(source)
        )
        return [sys.executable, script]

    def count(self, source, *words, output="run.wm", **options):
        named = ("-o", output) if output else ()
        return self.run("count", *named, *words, *self.program(source), **options)

    def time(self, source, *words, output="run.wm", **options):
        named = ("-o", output) if output else ()
        return self.run("time", *named, *words, *self.program(source), **options)

    def analyze(self, source, *words, output="run.wm", **options):
        return self.run("analyze", "-o", output, *words, *self.program(source), **options)

    def report(self, *words):
        return json.loads(self.run("report", "--format", "json", *(words or ["run.wm"])).stdout)

    def query(self, sql, file="run.wm"):
        with closing(sqlite3.connect(self.folder / file)) as database, database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(sql)]

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())
