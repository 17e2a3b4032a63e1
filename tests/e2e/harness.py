"""Runs a program over the fake driver, alone or under warpmeter, and gathers what happened."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("WARPMETER_BUILD", ROOT / "build")).resolve()
WARPMETER = BUILD / "bin" / "warpmeter"
AGENT = BUILD / "lib" / "libwarpmeter-agent.so"
PROGRAMS = BUILD / "tests" / "e2e"
FAKE_DRIVER = BUILD / "tests" / "fake_driver"
CLIENTS = Path(__file__).with_name("clients")
# A sanitizer's, which programs that were built without it must load before all else.
RUNTIME = os.environ.get("WARPMETER_TEST_RUNTIME")

# The least that the fake takes.
KERNEL_NS = 20_000
TRANSFER_NS = 50_000

# The program's launches, unless a step changes them: 3 x 2 blocks of 64 threads.
THREADS = 384
WARPS = THREADS // 32
NOTHING = "_ZN5quiet7nothingEv"
MODES = ["count", "time", "trace"]
KERNELS = {"fill", "add_to_total", "add_factor", "raise_flag", "wait_for_flag", NOTHING}


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def hook_table():
    """The symbol, name, version and default stream of each hook."""
    source = """#include "cuda/driver.h"
    #define X(symbol, name, version, stream, parameters) @symbol;name;version;stream
    DRIVER_HOOKS(X)"""
    command = ["cc", "-E", "-P", "-I", ROOT / "src", "-"]
    text = subprocess.run(command, input=source, check=True, capture_output=True, text=True).stdout
    return [[part.strip() for part in row.split(";")] for row in text.split("@")[1:]]


def hooked_symbols():
    return {symbol for symbol, *_ in hook_table()}


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str
    journal: list
    recording: Path
    alone: Optional["Run"] = None

    def query(self, sql):
        with closing(sqlite3.connect(f"file:{self.recording}?mode=ro", uri=True)) as database:
            return database.execute(sql).fetchall()

    def column(self, sql):
        return [row[0] for row in self.query(sql)]

    @property
    def partial(self):
        return self.column("SELECT partial FROM runs")[0]

    @property
    def reasons(self):
        """For each launch, why it was not measured, or None."""
        return self.column("SELECT skipped FROM launches ORDER BY launch")

    @property
    def measured_grids(self):
        return self.column("SELECT grid_x FROM launches WHERE skipped IS NULL ORDER BY launch")

    def calls(self, symbol):
        """How often the driver got it, from the program or the agent."""
        return sum(call["name"] == symbol for call in self.events("call"))

    def events(self, kind):
        return [event for event in self.journal if event["event"] == kind]

    @property
    def driver_launches(self):
        """The program's launches as the driver got them, without the agent's own."""
        return [launch for launch in self.events("launch") if launch["kernel"] in KERNELS]

    @property
    def twins(self):
        return [launch["twin"] for launch in self.driver_launches]

    @property
    def launches(self):
        """As the report gives them."""
        report = output_of(WARPMETER, "report", self.recording, "--format", "json")
        return json.loads(report)["launches"]

    @property
    def counted(self):
        return [launch for launch in self.launches if launch["skipped"] is None]


def as_the_program_asked(run):
    """Its launches, less what is meant to differ: the counters' parameter, and an address."""
    out_pointer, all_parameters = 8, 13
    asked, streams = [], {1: 1}
    for launch in run.driver_launches:
        parameters = bytes.fromhex(launch["parameters"])[out_pointer:all_parameters]
        # The agent's own streams take numbers too.
        stream = streams.setdefault(launch["stream"], len(streams) + 1)
        asked.append({**launch, "twin": None, "parameters": parameters, "stream": stream})
    return asked


def client_command(scenario, *arguments, way="dlsym"):
    file, function = scenario.split(".")
    return [sys.executable, "-BS", CLIENTS / f"{file}.py", way, function, *arguments]


class Machine:
    def __init__(self, folder, images):
        self.folder = folder
        self.images = images
        self.runs = 0
        self.cache = folder / "cache"
        self.driver = FAKE_DRIVER

    def load(self, image="cubin", how="module-data"):
        return f"load={how}:{self.images[image]}"

    def program(self, *steps, way="proc-address-v2"):
        return [PROGRAMS / ("linked_program" if way == "linked" else "program"), way, *steps]

    def run(self, command, options=None, env=None, stdin="", mode="count", meanwhile=None):
        """With `options`, under warpmeter. `meanwhile` gets the process, which then leads a group
        of its own, and its folder."""
        self.runs += 1
        folder = self.folder / str(self.runs)
        folder.mkdir()
        recording, journal = folder / "run.wm", folder / "journal.jsonl"
        journal.touch()
        if options is not None:
            profiler = [WARPMETER, mode, "-o", recording, *options, "--"]
            command = [*profiler, *command]
        library_path = [str(self.driver), os.environ.get("LD_LIBRARY_PATH")]
        environment = {
            **os.environ,
            "LD_LIBRARY_PATH": ":".join(filter(None, library_path)),
            "FAKE_CUDA_FOLDER": str(folder),
            "XDG_CACHE_HOME": str(self.cache),
            **(env or {}),
        }
        if RUNTIME:
            environment["LD_PRELOAD"] = f"{RUNTIME}:{environment.get('LD_PRELOAD', '')}"
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        apart = meanwhile is not None
        with subprocess.Popen(
            command, env=environment, cwd=folder, text=True, start_new_session=apart, **pipes
        ) as process:
            try:
                if meanwhile:
                    meanwhile(process, folder)
                stdout, stderr = process.communicate(stdin, timeout=300)
            except BaseException:
                (os.killpg if apart else os.kill)(process.pid, signal.SIGKILL)
                raise
        events = [json.loads(line) for line in journal.read_text().splitlines()]
        run = Run(process.returncode, stdout, stderr, events, recording)
        assert run.events("misuse") == [], run.stderr
        return run

    def profile(self, *steps, way="proc-address-v2", options=(), env=None, code=0, mode="count"):
        """Also checks that the profiler changed nothing that the program or its kernels see."""
        command = self.program(*steps, way=way)
        alone, profiled = self.run(command, env=env), self.run(command, options, env, mode=mode)
        assert alone.code == code, alone.stdout
        assert (profiled.code, profiled.stdout) == (code, alone.stdout), profiled.stderr
        assert as_the_program_asked(profiled) == as_the_program_asked(alone)
        profiled.alone = alone
        return profiled

    def client(
        self, scenario, *arguments, way="dlsym", mode="time", options=(), env=None, compare=True
    ):
        """Runs FILE.FUNCTION of clients/. With `compare`, also alone, which must look the same."""
        command = client_command(scenario, *arguments, way=way)
        profiled = self.run(command, options, env, mode=mode)
        assert profiled.code == 0, profiled.stderr
        if compare:
            profiled.alone = self.run(command, env=env)
            assert (profiled.alone.code, profiled.alone.stdout) == (0, profiled.stdout)
        return profiled
