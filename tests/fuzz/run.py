"""Runs libFuzzer targets one after the other. `make fuzz` builds them and starts this."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
HELPERS = [str(TESTS / "cli"), str(TESTS / "oracle")]
BUILD = Path(os.environ.get("WARPMETER_BUILD", TESTS.parent / "build")).resolve() / "fuzz"
TARGETS = sorted(path.stem.removeprefix("fuzz_") for path in TESTS.glob("fuzz/fuzz_*.c"))
# Runs of this many seconds are worth the seeds that take a minute to compile.
THOROUGH_S = 60
MEMORY = "/dev/shm"
# An input that takes longer or more than this is a finding. Code may unpack to 1 GiB.
LIMITS = ("-timeout=20", "-rss_limit_mb=3000", "-malloc_limit_mb=1100")


def make_seeds(target, thorough):
    sys.path += HELPERS
    os.environ["PYTHONPATH"] = os.pathsep.join([*HELPERS, os.environ.get("PYTHONPATH", "")])
    import seeds

    folder, scratch = BUILD / "corpus" / target, BUILD / "seeds"
    folder.mkdir(parents=True, exist_ok=True)
    scratch.mkdir(exist_ok=True)
    made = list(getattr(seeds, target)(scratch, thorough))
    assert made, f"{target} has no seeds"
    for number, seed in enumerate(made):
        (folder / f"seed-{number}").write_bytes(seed)
    return folder


def start(target, *words, **options):
    environment = {
        "ASAN_OPTIONS": "allow_addr2line=1:malloc_context_size=8:quarantine_size_mb=32",
        **os.environ,
        "FUZZ_RECORDINGS": str(BUILD / "seeds" / "recordings"),
    }
    # Each input of two targets writes a recording, and waits until it is on the disk.
    with tempfile.TemporaryDirectory(dir=MEMORY if os.access(MEMORY, os.W_OK) else None) as folder:
        command = [BUILD / "tests" / "fuzz" / f"fuzz_{target}", *LIMITS, *words]
        return subprocess.run(command, cwd=folder, env=environment, check=False, **options)


def fuzz(target, seconds, seed):
    corpus, log = make_seeds(target, seconds >= THOROUGH_S), BUILD / f"{target}.log"
    options = [f"-max_total_time={seconds}", f"-seed={seed}", f"-artifact_prefix={BUILD}/{target}-"]
    options += ["-entropic_scale_per_exec_time=1"]
    before = os.times()
    with log.open("w") as out:
        result = start(target, *options, "-close_fd_mask=3", corpus, stderr=out)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    text = log.read_text(errors="replace")
    done = re.search(r"(?m)^#(\d+)\s+DONE\s+cov: (\d+)", text)
    if result.returncode or not done:
        print(re.split(r"(?m)^(?:#\d|\tNEW_FUNC).*\n", text)[-1], end="")
        print(f"fuzz: {target} failed; `make fuzz ARGS='{target} --input FILE'` repeats it")
        return False
    print(f"fuzz: {target}: {done[1]} inputs in {cpu:.0f} CPU-seconds reached {done[2]} edges")
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=int, default=600, help="for each target (default: 600)")
    parser.add_argument("--seed", type=int, default=0, help="of the mutations (default: random)")
    parser.add_argument("--input", type=Path, help="run the target on this file only")
    arguments = parser.parse_args()
    if set(arguments.targets) - set(TARGETS) or arguments.seconds < 1:
        parser.error(f"give at least one second, and targets from {', '.join(TARGETS)}")
    if arguments.input:
        if len(arguments.targets) != 1:
            parser.error("--input takes one target")
        return start(arguments.targets[0], arguments.input.resolve()).returncode
    sys.stdout.reconfigure(line_buffering=True)
    results = [
        fuzz(name, arguments.seconds, arguments.seed) for name in arguments.targets or TARGETS
    ]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
