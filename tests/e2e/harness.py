"""Runs a program over the fake driver, alone or under warpmeter, and gathers what happened."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("WARPMETER_BUILD", ROOT / "build")).resolve()
WARPMETER = BUILD / "bin" / "warpmeter"
AGENT = BUILD / "lib" / "libwarpmeter-agent.so"
PROGRAMS = BUILD / "tests" / "e2e"

# The program's launches, unless a step changes them: 3 x 2 blocks of 64 threads.
THREADS = 384
WARPS = THREADS // 32
NOTHING = "_ZN5quiet7nothingEv"
KERNELS = {"fill", "add_to_total", "add_factor", "raise_flag", "wait_for_flag", NOTHING}


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str
    journal: list
    recording: Path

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


def as_the_program_asked(launch):
    """A launch, less what is meant to differ: the counters' parameter, and an address."""
    out_pointer, all_parameters = 8, 13
    parameters = bytes.fromhex(launch["parameters"])[out_pointer:all_parameters]
    return {**launch, "twin": None, "parameters": parameters}


class Machine:
    def __init__(self, folder, images):
        self.folder = folder
        self.images = images
        self.runs = 0

    def load(self, image="cubin", how="module-data"):
        return f"load={how}:{self.images[image]}"

    def program(self, *steps, way="proc-address-v2"):
        return [PROGRAMS / ("linked_program" if way == "linked" else "program"), way, *steps]

    def run(self, command, options=None, env=None, stdin=""):
        """With `options`, under warpmeter."""
        self.runs += 1
        folder = self.folder / str(self.runs)
        folder.mkdir()
        recording, journal = folder / "run.wm", folder / "journal.jsonl"
        journal.touch()
        if options is not None:
            profiler = [WARPMETER, "count", "--metrics", "all", "-o", recording, *options, "--"]
            command = [*profiler, *command]
        library_path = [str(BUILD / "tests" / "fake_driver"), os.environ.get("LD_LIBRARY_PATH")]
        environment = {
            **os.environ,
            "LD_LIBRARY_PATH": ":".join(filter(None, library_path)),
            "FAKE_CUDA_FOLDER": str(folder),
            **(env or {}),
        }
        done = subprocess.run(
            command,
            env=environment,
            cwd=folder,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        events = [json.loads(line) for line in journal.read_text().splitlines()]
        run = Run(done.returncode, done.stdout, done.stderr, events, recording)
        assert run.events("misuse") == [], run.stderr
        return run

    def profile(self, *steps, way="proc-address-v2", options=(), env=None, code=0):
        """Also checks that the profiler changed nothing that the program or its kernels see."""
        command = self.program(*steps, way=way)
        alone, profiled = self.run(command, env=env), self.run(command, options, env)
        assert alone.code == code, alone.stdout
        assert (profiled.code, profiled.stdout) == (code, alone.stdout), profiled.stderr
        assert [*map(as_the_program_asked, profiled.driver_launches)] == [
            *map(as_the_program_asked, alone.driver_launches)
        ]
        return profiled
